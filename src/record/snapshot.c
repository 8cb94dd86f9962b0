#include "record/snapshot.h"

#include <fcntl.h>
#include <stdio.h>

#include "record/clock.h"
#include "record/stacks/spaces.h"

struct listing {
	struct buffer bytes;
	VEC(const struct task_listing *) tasks;
};

static void listing_cleanup(struct listing *listing)
{
	buffer_cleanup(&listing->bytes);
	vec_free(&listing->tasks);
}

static bool list_tasks(const struct session *session, struct listing *listing, struct error *err)
{
	if (!probes_iterate(session->probes, "tasks_list", &listing->bytes, err))
		return false;
	struct cursor in = cursor_over(listing->bytes.items, listing->bytes.count);
	for (const struct task_listing *task; (task = cursor_take(&in, sizeof(*task)));) {
		cursor_take(&in, task->frame_count * sizeof(__u64));
		if (task->task.our_pid)
			vec_push(&listing->tasks, task);
	}
	return true;
}

static bool is_recorded(const struct session *session, const struct task_info *task)
{
	const struct thread *thread = &session->tasks.by_tid[task->tid];
	return thread->process && thread->start_ns == (int64_t)task->start_ns;
}

static bool is_wanted(const struct session *session, const struct task_info *task)
{
	const struct record_options *options = session->options;
	if (!options->pids.count || session->tasks.by_pid[task->our_pid] || session->tasks.by_pid[task->our_parent_pid])
		return task->our_pid != (uint32_t)getpid() || !options->pids.count;
	VEC_FOR(pid, &options->pids)
		if (task->our_pid == (uint32_t)*pid)
			return true;
	return false;
}

// Parents come before their children, and a process's first thread before its others.
static int compare_ages(const void *left, const void *right)
{
	const struct task_info *a = &(*(const struct task_listing *const *)left)->task;
	const struct task_info *b = &(*(const struct task_listing *const *)right)->task;
	return a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns) : COMPARE(a->tid, b->tid);
}

static bool add_tasks(struct session *session, bool *grew_out, struct error *err)
{
	SCOPED(listing) struct listing listing = {0};
	if (!list_tasks(session, &listing, err))
		return false;
	vec_sort(&listing.tasks, compare_ages);
	*grew_out = false;
	VEC_FOR(each, &listing.tasks) {
		const struct task_info *task = &(*each)->task;
		if (!is_wanted(session, task))
			continue;
		probes_add_to_scope(session->probes, task->tgid);
		*grew_out |= tasks_add_existing(session, task);
	}
	return true;
}

static bool check_pids(const struct session *session, struct error *err)
{
	VEC_FOR(pid, &session->options->pids) {
		char path[32];
		snprintf(path, sizeof(path), "/proc/%d", *pid);
		if (access(path, F_OK))
			return fail(err, "there is no process %d", *pid);
	}
	return true;
}

// /proc/PID/mem, unlike process_vm_readv, never waits for a program that handles its own page faults.
static uint32_t read_user_stack(struct session *session, const struct task_listing *task)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%u/mem", task->task.our_tid);
	SCOPED(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	SCOPED(mem) char *space = mem_zalloc(RED_ZONE_BYTES + task->user.stack_bytes);
	char *bytes = space + RED_ZONE_BYTES;
	ssize_t got = fd < 0 ? -1 : pread(fd, bytes, task->user.stack_bytes, (off_t)task->user.registers[USER_SP]);
	struct user_state state = task->user;
	state.stack_bytes = MAX(got, 0);
	const struct process *process = session->tasks.by_tid[task->task.tid].process;
	return user_stacks_unwind(session->user_stacks, process, 0, 0, &state, bytes);
}

static const struct resting_thread *still_resting(const struct snapshot *snapshot, const struct task_listing *task)
{
	uint32_t index = idmap_get(&snapshot->by_tid, task->task.tid);
	const struct resting_thread *resting = index ? &snapshot->resting.items[index - 1] : NULL;
	return resting && !task->on_cpu && resting->switch_count == task->switch_count ? resting : NULL;
}

// Reads the stacks of the threads that are off their CPUs, unless they have not moved since the last time.
static bool read_stacks(struct session *session, struct snapshot *snapshot, struct error *err)
{
	SCOPED(listing) struct listing listing = {0};
	if (!list_tasks(session, &listing, err))
		return false;
	VEC_FOR(each, &listing.tasks) {
		const struct task_listing *task = *each;
		if (!task->frame_count || !is_recorded(session, &task->task) || still_resting(snapshot, task))
			continue;
		uint32_t user = task->has_user_half ? read_user_stack(session, task) : 0;
		uint32_t kernel =
		        kernel_stacks_add(session->kernel_stacks, (const __u64 *)(task + 1), task->frame_count, false);
		vec_push(&snapshot->resting,
		         (struct resting_thread){task->switch_count,
		                                 kernel_stacks_join(session->kernel_stacks, user, kernel)});
		*idmap_slot(&snapshot->by_tid, task->task.tid) = snapshot->resting.count;
	}
	return true;
}

bool snapshot_prepare(struct session *session, struct snapshot *snapshot, struct error *err)
{
	enum {
		MOST_ROUNDS = 16
	};
	if (!check_pids(session, err))
		return false;
	// A process can fork between being listed and joining the scope. Later forks come as records.
	bool grew = true;
	for (int round = 0; grew && round < (session->probes->config.scoped ? MOST_ROUNDS : 1); round++) {
		if (!add_tasks(session, &grew, err))
			return false;
		session_drain(session, probe_clock_ns());
	}
	if (!(session->probes->config.stacks & SOURCE_BIT(switches)))
		return true;
	// The first round loads unwind tables, which takes long enough for many threads to move.
	for (int round = 0; round < 2; round++)
		if (!read_stacks(session, snapshot, err))
			return false;
	return true;
}

bool snapshot_write_states(struct session *session, struct snapshot *snapshot, struct error *err)
{
	SCOPED(listing) struct listing listing = {0};
	if (!list_tasks(session, &listing, err))
		return false;
	VEC_FOR(each, &listing.tasks) {
		const struct task_listing *task = *each;
		session_drain_fully(session, (int64_t)task->time_ns);
		if (!is_recorded(session, &task->task))
			continue;
		struct thread *thread = &session->tasks.by_tid[task->task.tid];
		if (!EXCHANGE(thread->is_followed, true)) {
			thread->cpu_time = task->task.cpu_time;
			if (task->on_cpu)
				session->cpus[task->cpu % session->probes->cpu_count].thread = thread->id;
		}
		const struct resting_thread *resting = still_resting(snapshot, task);
		TRACE_ADD(session->writer, thread_state, .time_ns = session->now_ns, .cpu = task->cpu,
		          .thread = thread->id,
		          .state = task->on_cpu ? STATE_RUNNING : thread_state_from_kernel(task->state),
		          .stack = resting ? resting->stack : 0);
	}
	return true;
}

bool snapshot_note_running(struct session *session, struct error *err)
{
	SCOPED(listing) struct listing listing = {0};
	if (!list_tasks(session, &listing, err))
		return false;
	VEC_FOR(each, &listing.tasks) {
		const struct task_listing *task = *each;
		if (!task->on_cpu || task->state || task->cpu >= session->probes->cpu_count)
			continue;
		session_drain_fully(session, (int64_t)task->time_ns);
		// A count that has not moved means that the thread was caught in the middle of a switch.
		if (is_recorded(session, &task->task) &&
		    (int32_t)(task->task.cpu_time - session->tasks.by_tid[task->task.tid].cpu_time) > 0)
			tasks_note_running(session, task->task.tid, task->cpu, task->task.cpu_time);
	}
	return true;
}

struct absence_check {
	struct session *session;
	int64_t listed_ns;
	struct idmap listed;
};

static bool retire_if_absent(void *context, struct thread *thread)
{
	struct absence_check *check = context;
	struct tasks *tasks = &check->session->tasks;
	uint32_t tid = thread - tasks->by_tid;
	if (thread->process && !idmap_get(&check->listed, tid))
		vec_push(&tasks->retiring, (struct retiring){check->listed_ns, tid, thread->id});
	return true;
}

static void retire_absent(struct session *session, const struct listing *listing)
{
	struct absence_check check = {session, probe_clock_ns() - session->origin_ns};
	VEC_FOR(each, &listing->tasks)
		*idmap_slot(&check.listed, (*each)->task.tid) = true;
	tasks_filter_threads(&session->tasks, retire_if_absent, &check);
	idmap_cleanup(&check.listed);
}

bool snapshot_repair(struct session *session, struct error *err)
{
	SCOPED(listing) struct listing listing = {0};
	session->lost_processes = false;
	if (!list_tasks(session, &listing, err))
		return false;
	retire_absent(session, &listing);
	vec_sort(&listing.tasks, compare_ages);
	VEC_FOR(each, &listing.tasks) {
		const struct task_info *task = &(*each)->task;
		if (!probes_in_scope(session->probes, task->tgid))
			continue;
		// One that is newer than what has been read may yet have its record. If that was lost too, look again.
		if ((int64_t)task->start_ns > session->origin_ns + session->now_ns) {
			session->lost_processes |= (int64_t)task->start_ns <= session->lost_until_ns;
			continue;
		}
		tasks_end_if_replaced(session, task);
		tasks_add_existing(session, task);
		struct process *process = session->tasks.by_tid[task->tid].process;
		if (process && process->lacks_mappings)
			spaces_read_proc(session, process, task->our_tid);
	}
	return true;
}

bool snapshot_check_states(struct session *session, struct error *err)
{
	SCOPED(listing) struct listing listing = {0};
	if (!list_tasks(session, &listing, err))
		return false;
	VEC_FOR(each, &listing.tasks) {
		const struct task_listing *task = *each;
		const struct thread *thread = &session->tasks.by_tid[task->task.tid];
		struct roster_thread *known = roster_thread(&session->ledger.roster, thread->id);
		if (!known || !is_recorded(session, &task->task) ||
		    session->origin_ns + known->state_ns > session->lost_until_ns ||
		    (known->state != STATE_RUNNING && thread->cpu_time == (uint32_t)task->task.cpu_time))
			continue;
		known->has_switched = false;
		known->woken_ns = 0;
		roster_note(&session->ledger.roster, EVENT_thread_state,
		            &(struct thread_state_event){session->now_ns, task->cpu, thread->id,
		                                         task->on_cpu ? STATE_RUNNING
		                                                      : thread_state_from_kernel(task->state)});
	}
	return true;
}

void snapshot_cleanup(struct snapshot *snapshot)
{
	idmap_cleanup(&snapshot->by_tid);
	vec_free(&snapshot->resting);
}
