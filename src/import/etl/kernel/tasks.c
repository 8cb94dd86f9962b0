#include "import/etl/kernel/tasks.h"

enum {
	START,
	END,
	RUNDOWN,
	DEFUNCT
};

enum {
	HIGHEST_PRIORITY = 31,
	MOST_NAMESAKES = 64 // that are searched
};

struct run {
	uint64_t key; // the address of the kernel's object
	uint32_t namesake, stand_in;
	bool is_described, has_ended;
};

struct etl_tasks {
	VEC(struct etl_task) threads;
	VEC(struct run) runs;
	uint32_t ranked_count, idle_thread;
};

struct etl_task *etl_task(struct etl *etl, uint32_t thread)
{
	vec_extend_to(&etl->tasks->threads, (size_t)thread + 1);
	return &etl->tasks->threads.items[thread];
}

static struct run *run_of(struct etl *etl, uint32_t process)
{
	vec_extend_to(&etl->tasks->runs, (size_t)process + 1);
	return &etl->tasks->runs.items[process];
}

static struct process_event *process_row(struct etl *etl, uint32_t process)
{
	return &BACKLOG_ROWS(&etl->backlog, process)[process - 1];
}

uint32_t etl_process_of(const struct etl *etl, uint32_t thread)
{
	return thread > THREAD_IDLE ? etl->cast.threads.items[thread].process : 0;
}

int32_t etl_tid_of(const struct etl *etl, uint32_t thread)
{
	return thread > THREAD_IDLE ? etl->cast.threads.items[thread].tid : thread ? 0 : -1;
}

uint32_t etl_find_thread(struct etl *etl, int32_t pid, int32_t tid)
{
	if (!tid)
		return THREAD_IDLE;
	uint32_t thread = cast_thread(&etl->cast, pid > 0 ? pid : -1, tid);
	if (thread && pid > 0 && !etl_process_of(etl, thread)) {
		uint32_t process = etl->cast.threads.items[thread].process = cast_process(&etl->cast, pid);
		BACKLOG_ROWS(&etl->backlog, thread)[thread - THREAD_IDLE - 1].process = process;
	}
	return thread;
}

uint32_t etl_thread(struct etl *etl, const struct etl_record *record)
{
	return etl_find_thread(etl, record->pid, record->tid);
}

uint32_t etl_find_thread_at(struct etl *etl, int32_t tid, int64_t time_ns)
{
	uint32_t thread = etl_find_thread(etl, -1, tid);
	for (int i = 0; i < MOST_NAMESAKES; i++) {
		const struct etl_task *task = etl_task(etl, thread);
		if (!task->namesake || task->start_ns <= time_ns)
			break;
		thread = task->namesake;
	}
	return thread;
}

uint32_t etl_find_process_at(struct etl *etl, int32_t pid, int64_t time_ns)
{
	uint32_t process = pid > 0 ? cast_process(&etl->cast, pid) : 0;
	for (int i = 0; i < MOST_NAMESAKES && time_ns != BACKLOG_ALREADY; i++) {
		if (!run_of(etl, process)->namesake || process_row(etl, process)->time_ns <= time_ns)
			break;
		process = run_of(etl, process)->namesake;
	}
	return process;
}

uint32_t etl_find_thread_of(struct etl *etl, const struct etl_record *record, int32_t pid)
{
	if (pid <= 0)
		return 0;
	if (record->pid == pid && record->tid > 0)
		return etl_thread(etl, record);
	uint32_t process = cast_process(&etl->cast, pid);
	struct run *run = run_of(etl, process);
	if (!run->stand_in)
		run->stand_in =
		        cast_begin_thread(&etl->cast, process_row(etl, process)->time_ns, ORIGIN_EXISTING, pid, -1);
	return run->stand_in;
}

uint32_t etl_idle_thread(struct etl *etl)
{
	if (!etl->tasks->idle_thread) {
		etl->tasks->idle_thread = cast_begin_thread(&etl->cast, BACKLOG_ALREADY, ORIGIN_EXISTING, 0, 0);
		process_row(etl, etl_process_of(etl, etl->tasks->idle_thread))->name = etl_word(etl, "Idle");
	}
	return etl->tasks->idle_thread;
}

void etl_note_priority(struct etl *etl, int64_t time_ns, uint32_t thread, unsigned priority)
{
	struct etl_task *task = etl_task(etl, thread);
	if (thread <= THREAD_IDLE || priority > HIGHEST_PRIORITY ||
	    EXCHANGE(task->priority, priority + 1) == priority + 1)
		return;
	BACKLOG_ADD(&etl->backlog, priority, .time_ns = time_ns, .thread = thread, .priority = priority,
	            .base = task->base_priority ? task->base_priority - 1 : UNKNOWN_I64, .nice = UNKNOWN_I64,
	            .policy = etl_word(etl, "windows"));
}

// The user is a token of two pointers and a SID, or a lone zero.
static void skip_user(struct reading *reading)
{
	struct cursor sid = reading->in;
	cursor_take(&sid, 2UL * reading->record->pointer_size);
	uint8_t revision = cursor_u8(&sid), part_count = cursor_u8(&sid);
	cursor_take(&sid, 6 + 4UL * part_count);
	if (revision == 1 && part_count < 16 && !sid.failed)
		reading->in = sid;
	else if (cursor_u32(&reading->in) || !reading->in.left || !*reading->in.at)
		cursor_fail(&reading->in);
}

static uint32_t find_run(struct reading *reading, uint64_t key, int32_t pid, int32_t parent_pid)
{
	struct etl *etl = reading->etl;
	uint32_t earlier = idmap_get(&etl->cast.process_by_pid, (uint32_t)pid);
	const struct run *run = run_of(etl, earlier);
	bool starts = reading->variant == START, is_same = !run->is_described || run->key == key;
	if (earlier && is_same && (!starts || (run->is_described && !run->has_ended && key)))
		return earlier;
	if (reading->variant == DEFUNCT)
		return 0;
	struct process_event event = {starts ? reading->record->time_ns : BACKLOG_ALREADY,
	                              .origin = starts ? ORIGIN_FORK : ORIGIN_EXISTING, .pid = pid,
	                              .parent_pid = parent_pid};
	uint32_t process = cast_begin_process(&etl->cast, event);
	run_of(etl, process)->namesake = earlier;
	return process;
}

static bool read_process(struct reading *reading)
{
	struct etl *etl = reading->etl;
	struct cursor *in = &reading->in;
	unsigned version = reading->record->version;
	uint64_t key = take_pointer(reading);
	int32_t pid = take_id(reading), parent_pid = take_id(reading);
	int32_t session_id = (int32_t)cursor_u32(in), status = (int32_t)cursor_u32(in);
	cursor_take(in, (version >= 3 ? reading->record->pointer_size : 0) + (version >= 4 ? 4 : 0));
	skip_user(reading);
	const char *name = cursor_string(in), *command_line = version >= 2 ? take_wide(reading) : "";
	if (in->failed || pid < 0)
		return false;
	uint32_t process = find_run(reading, key, pid, parent_pid);
	struct run *run = run_of(etl, process);
	if (process && !EXCHANGE(run->is_described, true)) {
		struct process_event *row = process_row(etl, process);
		run->key = key;
		row->parent_pid = pid ? parent_pid : -1;
		row->session_id = session_id;
		row->name = *name ? trace_writer_string(etl->import->writer, name) : 0;
		row->command_line = trace_writer_string(etl->import->writer, *command_line ? command_line : NULL);
	}
	if (process && reading->variant == END && !EXCHANGE(run->has_ended, true))
		BACKLOG_ADD(&etl->backlog, process_end, .time_ns = reading->record->time_ns, .process = process,
		            .exit_code = status);
	return true;
}

static uint32_t start_thread(struct etl *etl, int64_t time_ns, int32_t pid, int32_t tid)
{
	uint32_t earlier = idmap_get(&etl->cast.thread_by_tid, (uint32_t)tid);
	const struct etl_task *old = etl_task(etl, earlier);
	if (old->has_started && !old->has_ended && earlier == etl_find_thread(etl, pid, tid))
		return earlier;
	uint32_t thread = cast_begin_thread(&etl->cast, time_ns, ORIGIN_FORK, pid, tid);
	*etl_task(etl, thread) = (struct etl_task){time_ns, .namesake = earlier, .has_started = true};
	return thread;
}

static void name_thread(struct reading *reading, uint32_t thread)
{
	const char *name = take_wide(reading);
	if (*name)
		cast_name_thread(&reading->etl->cast, reading->record->time_ns, thread, name);
}

static void describe_thread(struct reading *reading, uint32_t thread)
{
	cursor_take(&reading->in, 6UL * reading->record->pointer_size);
	uint64_t environment = take_pointer(reading);
	cursor_u32(&reading->in);
	struct etl_task *task = etl_task(reading->etl, thread);
	task->is_kernel_only = !environment && !reading->in.failed;
	uint8_t priority = cursor_u8(&reading->in);
	if (cursor_take(&reading->in, 3) && priority <= HIGHEST_PRIORITY)
		task->base_priority = priority + 1;
	name_thread(reading, thread);
}

static bool read_thread(struct reading *reading)
{
	struct etl *etl = reading->etl;
	int64_t time_ns = reading->record->time_ns;
	int32_t pid = take_id(reading), tid = take_id(reading);
	if (reading->in.failed || pid < 0 || tid < 0)
		return false;
	if (!pid || !tid)
		return true;
	uint32_t thread =
	        reading->variant == START ? start_thread(etl, time_ns, pid, tid) : etl_find_thread(etl, pid, tid);
	if (!etl_task(etl, thread)->rank && reading->variant != END)
		etl_task(etl, thread)->rank = ++etl->tasks->ranked_count;
	if (reading->record->version >= 2)
		describe_thread(reading, thread);
	if (reading->variant == END && !EXCHANGE(etl_task(etl, thread)->has_ended, true))
		BACKLOG_ADD(&etl->backlog, thread_end, .time_ns = time_ns, .thread = thread);
	return true;
}

static bool read_thread_name(struct reading *reading)
{
	int32_t pid = take_id(reading), tid = take_id(reading);
	if (!reading->in.failed)
		name_thread(reading, etl_find_thread(reading->etl, pid, tid));
	return !reading->in.failed;
}

static bool read_base_priority(struct reading *reading)
{
	int32_t tid = take_id(reading);
	uint8_t priority = cursor_u16(&reading->in) >> 8;
	if (reading->in.failed || priority > HIGHEST_PRIORITY)
		return false;
	etl_task(reading->etl, etl_find_thread(reading->etl, -1, tid))->base_priority = priority + 1;
	return true;
}

static int compare_ranks(const void *left, const void *right, void *etl)
{
	const struct thread_event *a = left, *b = right;
	uint32_t first = etl_task(etl, a->id)->rank - 1, second = etl_task(etl, b->id)->rank - 1;
	return first != second ? COMPARE(first, second) : COMPARE(a->id, b->id);
}

// A rundown has each process's threads in the order of their starts, and the first in a trace counts as the main one.
static void finish(struct etl *etl, void *state)
{
	(void)state;
	BACKLOG_FOR(row, &etl->backlog, thread)
		row->name = row->process ? process_row(etl, row->process)->name : 0;
	if (BACKLOG_COUNT(&etl->backlog, thread))
		qsort_r(BACKLOG_ROWS(&etl->backlog, thread), BACKLOG_COUNT(&etl->backlog, thread),
		        sizeof(struct thread_event), compare_ranks, etl);
}

static void cleanup(void *state)
{
	struct etl_tasks *tasks = state;
	vec_free(&tasks->threads);
	vec_free(&tasks->runs);
}

static const struct etl_handler handlers[] = {
        {GROUP_PROCESS, 1, 1, "Process/Start", read_process, START},
        {GROUP_PROCESS, 2, 1, "Process/Stop", read_process, END},
        {GROUP_PROCESS, 3, 1, "Process/DCStart", read_process, RUNDOWN},
        {GROUP_PROCESS, 4, 1, "Process/DCStop", read_process, RUNDOWN},
        {GROUP_PROCESS, 11, 0, "Process/Terminate", .is_also_event = true},
        {GROUP_PROCESS, 39, 1, "Process/Defunct", read_process, DEFUNCT},
        {GROUP_THREAD, 1, 1, "Thread/Start", read_thread, START},
        {GROUP_THREAD, 2, 1, "Thread/Stop", read_thread, END},
        {GROUP_THREAD, 3, 1, "Thread/DCStart", read_thread, RUNDOWN},
        {GROUP_THREAD, 4, 1, "Thread/DCStop", read_thread, RUNDOWN},
        {GROUP_THREAD, 49, 2, "Thread/SetBasePriority", read_base_priority, .is_also_event = true},
        {GROUP_THREAD, 72, 2, "Thread/SetName", read_thread_name},
};

const struct etl_subject etl_tasks_subject = {handlers, COUNT_OF(handlers), sizeof(struct etl_tasks), finish, cleanup};
