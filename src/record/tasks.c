#include "record/tasks.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/units.h"
#include "record/command_line.h"
#include "record/session.h"
#include "record/stacks/spaces.h"

// A thread keeps its address space for a moment after its exit is reported.
#define RETIRE_AFTER_NS NS_PER_S

// Only the pages for ids in use are ever touched.
static void *map_ids(size_t entry_bytes)
{
	void *pages = mmap(NULL, (MOST_TIDS + 1) * entry_bytes, PROT_READ | PROT_WRITE,
	                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	madvise(pages, (MOST_TIDS + 1) * entry_bytes, MADV_NOHUGEPAGE);
	return mem_checked(pages == MAP_FAILED ? NULL : pages);
}

void tasks_init(struct tasks *tasks)
{
	tasks->by_tid = map_ids(sizeof(*tasks->by_tid));
	tasks->by_pid = map_ids(sizeof(*tasks->by_pid));
	tasks->by_tid[TID_IDLE].id = tasks->thread_count = THREAD_IDLE;
	cgroups_init(&tasks->cgroups);
}

static void process_free(struct process *process)
{
	space_cleanup(&process->space);
	free(process);
}

static void set_process(struct tasks *tasks, struct process **holder, struct process *process)
{
	if (process)
		process->references++;
	struct process *old = EXCHANGE(*holder, process);
	if (!old || --old->references)
		return;
	struct process *last = tasks->processes.items[--tasks->processes.count];
	tasks->processes.items[last->index = old->index] = last;
	spaces_end_jit(old);
	process_free(old);
}

void tasks_filter_threads(struct tasks *tasks, bool (*keep)(void *context, struct thread *thread), void *context)
{
	for (uint32_t first = 0; first < MOST_TIDS; first += TASK_BLOCK_IDS) {
		if (!tasks->used_blocks[first / TASK_BLOCK_IDS])
			continue;
		bool is_used = false;
		for (uint32_t id = first; id < first + TASK_BLOCK_IDS; id++) {
			struct thread *thread = &tasks->by_tid[id];
			if (thread->id && id != TID_IDLE && !keep(context, thread)) {
				set_process(tasks, &thread->process, NULL);
				*thread = (struct thread){0};
			}
			is_used |= thread->id || tasks->by_pid[id];
		}
		tasks->used_blocks[first / TASK_BLOCK_IDS] = is_used;
		if (!is_used) {
			madvise(tasks->by_tid + first, TASK_BLOCK_IDS * sizeof(*tasks->by_tid), MADV_DONTNEED);
			madvise(tasks->by_pid + first, TASK_BLOCK_IDS * sizeof(*tasks->by_pid), MADV_DONTNEED);
		}
	}
}

void tasks_cleanup(struct tasks *tasks)
{
	VEC_FOR(process, &tasks->processes)
		process_free(*process);
	vec_free(&tasks->processes);
	munmap(tasks->by_tid, (MOST_TIDS + 1) * sizeof(*tasks->by_tid));
	munmap(tasks->by_pid, (MOST_TIDS + 1) * sizeof(*tasks->by_pid));
	vec_free(&tasks->retiring);
	cgroups_cleanup(&tasks->cgroups);
}

static struct process *create_process(struct tasks *tasks, uint32_t pid, uint32_t uid)
{
	struct process *process = mem_zalloc(sizeof(*process));
	process->mapper = (struct mapper){pid, uid, -1};
	process->generation = ++tasks->generation;
	process->index = tasks->processes.count;
	vec_push(&tasks->processes, process);
	set_process(tasks, &tasks->by_pid[pid], process);
	tasks->used_blocks[pid / TASK_BLOCK_IDS] = true;
	return process;
}

void tasks_expect(struct tasks *tasks, uint32_t pid, uint32_t uid)
{
	create_process(tasks, pid, uid)->in_exec = true;
}

bool proc_read(uint32_t pid, const char *name, struct buffer *out, size_t limit_bytes)
{
	char path[48];
	snprintf(path, sizeof(path), "/proc/%u/%s", pid, name);
	return file_read_path(path, out, limit_bytes);
}

static uint32_t name_of(struct session *session, const char name[16])
{
	char text[17] = {0};
	memcpy(text, name, 16);
	return trace_writer_string(session->writer, text);
}

// The kernel keeps 15 bytes of a program's name. `path` may have the rest.
static uint32_t program_name(struct session *session, const char name[16], const char *path)
{
	const char *base = basename(path);
	return strnlen(name, 16) == 15 && !strncmp(base, name, 15) ? trace_writer_string(session->writer, base)
	                                                           : name_of(session, name);
}

static void define_process(struct session *session, struct process *process, const struct task_info *task,
                           enum origin origin, uint32_t creator)
{
	process->id = ++session->tasks.process_count;
	process->tgid = task->tgid;
	process->own_pid = task->own_pid;
	process->mapper.uid = task->uid;
	process->start_ns = (int64_t)task->start_ns;
	process->ended = process->in_exec = false;
	TRACE_ADD(session->writer, process, .time_ns = session->now_ns, .id = process->id,
	          .origin = session->started ? origin : ORIGIN_EXISTING, .pid = (int32_t)task->our_pid,
	          .parent_pid = task->our_parent_pid ? (int32_t)task->our_parent_pid : -1, .creator = creator,
	          .name = process->name, .command_line = process->command_line,
	          .cgroup = cgroups_path(&session->tasks.cgroups, session->writer, task->cgroup_id),
	          .identity = task->run_identity, .session_id = -1);
	spaces_describe(session, process);
}

static struct thread *define_thread(struct session *session, struct process *process, const struct task_info *task,
                                    enum origin origin)
{
	struct tasks *tasks = &session->tasks;
	struct thread *thread = &tasks->by_tid[task->tid];
	tasks->used_blocks[task->tid / TASK_BLOCK_IDS] = true;
	thread->id = ++tasks->thread_count;
	thread->start_ns = (int64_t)task->start_ns;
	thread->cpu_time = task->cpu_time;
	thread->own_tid = task->own_tid;
	thread->is_followed = session->started && session->records_switches && origin != ORIGIN_UNKNOWN;
	set_process(tasks, &thread->process, process);
	TRACE_ADD(session->writer, thread, .time_ns = session->now_ns, .id = thread->id,
	          .origin = session->started ? origin : ORIGIN_EXISTING, .process = process ? process->id : 0,
	          .tid = task->our_tid ? (int32_t)task->our_tid : -1,
	          .name = task->name[0] ? name_of(session, task->name) : 0, .identity = task->start_ns);
	return thread;
}

struct thread *tasks_add_unknown(struct session *session, uint32_t tid)
{
	struct task_info task = {.tid = tid, .our_tid = session->in_pid_namespace ? 0 : tid};
	return define_thread(session, NULL, &task, ORIGIN_UNKNOWN);
}

static struct process *live_process(const struct tasks *tasks, uint32_t pid, uint32_t tgid)
{
	struct process *process = tasks->by_pid[pid];
	return process && process->id && !process->ended && process->tgid == tgid ? process : NULL;
}

static bool is_known(const struct tasks *tasks, const struct task_info *task)
{
	const struct thread *thread = &tasks->by_tid[task->tid];
	return thread->id && thread->start_ns == (int64_t)task->start_ns;
}

// Takes the name and arguments from /proc.
static struct process *add_running_process(struct session *session, const struct task_info *task)
{
	struct process *process = create_process(&session->tasks, task->our_pid, task->uid);
	SCOPED(buffer) struct buffer arguments = {0};
	bool whole = proc_read(task->our_tid, "cmdline", &arguments, MOST_ARGUMENT_BYTES);
	process->name = program_name(session, task->name, buffer_text(&arguments));
	process->command_line = command_line_string(session->writer, arguments.items, arguments.count, whole);
	const struct process *parent = live_process(&session->tasks, task->our_parent_pid, task->parent_tgid);
	define_process(session, process, task, ORIGIN_UNKNOWN, parent ? parent->id : 0);
	spaces_read_proc(session, process, task->our_tid);
	return process;
}

bool tasks_add_existing(struct session *session, const struct task_info *task)
{
	if (is_known(&session->tasks, task))
		return false;
	struct process *process = live_process(&session->tasks, task->our_pid, task->tgid);
	define_thread(session, process ? process : add_running_process(session, task), task, ORIGIN_UNKNOWN);
	return true;
}

static struct process *fork_process(struct session *session, const struct process *parent, const struct task_info *task)
{
	struct process *child = create_process(&session->tasks, task->our_pid, task->uid);
	child->is_launched = parent->is_launched;
	// A kernel thread runs no program. Newer kernels give it its name at birth, and never rename it.
	child->name = parent->command_line ? parent->name : name_of(session, task->name);
	child->command_line = parent->command_line;
	spaces_fork(session, parent, child, (int64_t)task->start_ns);
	define_process(session, child, task, ORIGIN_FORK, parent->id);
	return child;
}

void tasks_on_fork(struct session *session, const struct ring_entry *entry)
{
	const struct task_info *task = &((const struct fork_record *)entry->record)->child;
	if (is_known(&session->tasks, task))
		return;
	struct process *creator = session->tasks.by_tid[entry->record->tid].process, *process;
	if (task->tid != task->tgid)
		process = live_process(&session->tasks, task->our_pid, task->tgid);
	else
		process = creator ? fork_process(session, creator, task) : NULL;
	define_thread(session, process ? process : add_running_process(session, task), task, ORIGIN_FORK);
}

static void end_process(struct session *session, struct process *process, int32_t exit_code, int32_t signal)
{
	if (!process->id || EXCHANGE(process->ended, true))
		return;
	TRACE_ADD(session->writer, process_end, .time_ns = session->now_ns, .process = process->id,
	          .exit_code = exit_code, .signal = signal);
}

void tasks_end_if_replaced(struct session *session, const struct task_info *task)
{
	struct process *process = live_process(&session->tasks, task->our_pid, task->tgid);
	if (!process || !process->in_exec)
		return;
	// The thread that called exec may have ended since, and left only threads that are new.
	if (is_known(&session->tasks, task)) {
		struct thread *thread = &session->tasks.by_tid[task->tid];
		TRACE_ADD(session->writer, thread_end, .time_ns = session->now_ns, .thread = thread->id);
		thread->start_ns = 0;
	}
	end_process(session, process, -1, -1);
}

void tasks_note_running(struct session *session, uint32_t tid, unsigned cpu, uint32_t cpu_time)
{
	struct thread *thread = &session->tasks.by_tid[tid];
	uint64_t ran_ns = (uint64_t)(cpu_time - EXCHANGE(thread->cpu_time, cpu_time)) << CPU_TIME_SHIFT;
	struct session_cpu *place = &session->cpus[cpu];
	if (EXCHANGE(place->thread, thread->id) == thread->id || !thread->is_followed)
		return;
	session->unreported_switches += !session->lost_events && !probes_ring(session->probes, cpu)->lost_count;
	TRACE_ADD(session->writer, thread_state, .time_ns = session->now_ns, .cpu = cpu, .thread = thread->id,
	          .state = STATE_RUNNING, .ran_ns = MAX(ran_ns, 1));
}

void tasks_on_exec(struct session *session, const struct ring_entry *entry)
{
	const struct exec_record *record = (const void *)entry->record;
	const struct task_info *task = &record->task;
	struct thread *before = &session->tasks.by_tid[record->head.tid];
	struct process *process = session->tasks.by_pid[task->our_pid];
	if (!process || process->ended || (process->id && process->tgid != task->tgid))
		process = create_process(&session->tasks, task->our_pid, task->uid);
	if (before->process == process) {
		tasks_note_running(session, record->head.tid, entry->cpu, task->cpu_time);
		TRACE_ADD(session->writer, thread_end, .time_ns = session->now_ns, .thread = before->id);
		set_process(&session->tasks, &before->process, NULL);
	}
	// Without perf's notice of this exec, the address space is the old program's, or empty.
	bool space_is_new = process->in_exec;
	if (!space_is_new)
		spaces_clear(session, process);
	end_process(session, process, -1, -1);

	process->name = program_name(session, task->name, record->file_name);
	process->command_line = command_line_string(session->writer, record->arguments, record->head.detail,
	                                            record->head.detail == record->all_argument_bytes);
	define_process(session, process, task, ORIGIN_EXEC, process->id);
	if (!space_is_new)
		spaces_read_proc(session, process, task->our_tid);
	const struct thread *thread = define_thread(session, process, task, ORIGIN_EXEC);
	session->cpus[entry->cpu].thread = thread->id;
	if (session->started && session->records_switches)
		TRACE_ADD(session->writer, thread_state, .time_ns = session->now_ns, .cpu = entry->cpu,
		          .thread = thread->id, .state = STATE_RUNNING);
}

void tasks_on_exit(struct session *session, const struct ring_entry *entry)
{
	const struct exit_record *record = (const void *)entry->record;
	const struct thread *thread = &session->tasks.by_tid[record->head.tid];
	if (!thread->id)
		return;
	TRACE_ADD(session->writer, thread_end, .time_ns = session->now_ns, .thread = thread->id);
	vec_push(&session->tasks.retiring, (struct retiring){session->now_ns, record->head.tid, thread->id});
	if (!record->is_last || !thread->process)
		return;
	int status = (int)record->head.detail;
	end_process(session, thread->process, WIFEXITED(status) ? WEXITSTATUS(status) : -1,
	            WIFSIGNALED(status) ? WTERMSIG(status) : -1);
	thread->process->mapper.uid = record->uid;
	spaces_end_jit(thread->process);
}

void tasks_on_rename(struct session *session, const struct ring_entry *entry)
{
	const struct rename_record *record = (const void *)entry->record;
	const struct thread *thread = &session->tasks.by_tid[record->head.tid];
	if (!thread->id)
		return;
	uint32_t name = name_of(session, record->name);
	TRACE_ADD(session->writer, thread_name, .time_ns = session->now_ns, .thread = thread->id, .name = name);
	struct process *process = thread->process;
	if (!process || process->tgid != record->head.tid)
		return;
	process->name = name;
	TRACE_ADD(session->writer, process_name, .time_ns = session->now_ns, .process = process->id, .name = name);
}

void tasks_retire(struct session *session)
{
	struct tasks *tasks = &session->tasks;
	size_t kept = 0;
	VEC_FOR(retiring, &tasks->retiring) {
		struct thread *thread = &tasks->by_tid[retiring->tid];
		if (retiring->time_ns + RETIRE_AFTER_NS > session->now_ns) {
			tasks->retiring.items[kept++] = *retiring;
		} else if (thread->id == retiring->id && thread->process) {
			struct process **by_pid = &tasks->by_pid[thread->process->mapper.pid];
			// With no other thread, it has ended even if the record of that was lost.
			if ((thread->process->ended || thread->process->references == 2) && *by_pid == thread->process)
				set_process(tasks, by_pid, NULL);
			set_process(tasks, &thread->process, NULL);
		}
	}
	tasks->retiring.count = kept;
}
