// Imports perf.data (docs/import/linux.md): its records, in time order, become our events.
#include <inttypes.h>

#include "base/text.h"
#include "import/perf/code.h"
#include "trace/start_time.h"
#include "trace/unknown_cpu.h"

struct replay {
	struct machine machine;
	struct tracepoints tracepoints;
	struct perf_file file;
	struct code code;
	uint32_t provider, losable; // the latter has LOST_ bits
	uint64_t timed_losses, summed_losses;
	uint32_t summed_affects;
	bool has_switch_tracepoint, awaits_command;
	struct buffer fields;
};

static void replay_cleanup(struct replay *replay)
{
	code_cleanup(&replay->code);
	perf_file_cleanup(&replay->file);
	tracepoints_cleanup(&replay->tracepoints);
	machine_cleanup(&replay->machine);
	buffer_cleanup(&replay->fields);
}

static void add_counted_event(struct replay *replay, const struct perf_sample *sample, uint32_t thread, uint32_t stack)
{
	struct buffer *fields = &replay->fields;
	fields->count = 0;
	buffer_printf(fields, "{\"period\":%" PRIu64, sample->period);
	if ((int64_t)sample->address > 0)
		buffer_printf(fields, ",\"address\":\"0x%" PRIx64 "\"", sample->address);
	buffer_add_char(fields, '}');
	BACKLOG_ADD(&replay->machine.backlog, event, replay->machine.now_ns, UNKNOWN_I64, .cpu = sample->stamp.cpu,
	            .thread = thread, .provider = replay->provider, .name = sample->stamp.event->name_id,
	            .stack = stack, .fields = string_in(fields));
}

static void on_sample(struct replay *replay, struct perf_record record)
{
	struct machine *machine = &replay->machine;
	struct perf_sample sample;
	if (!perf_read_sample(&replay->file, record.body, &sample))
		return;
	const struct perf_stamp *stamp = &sample.stamp;
	const struct perf_event *event = stamp->event;
	// A thread that has all but ended has no id any more, except in a tracepoint's data.
	uint32_t thread = stamp->tid < 0 && event->tracepoint && sample.raw.left
	                          ? machine_thread(machine, -1, tracepoint_tid(sample.raw))
	                          : machine_thread(machine, stamp->pid, stamp->tid);
	uint32_t stack = code_stack(&replay->code, &sample, record.misc, machine_process_of(machine, thread));
	if (event->tracepoint) {
		tracepoints_add(&replay->tracepoints, &(struct hit){event->tracepoint, stamp->cpu, thread, stack,
		                                                    tracepoint_context(sample.raw), sample.raw});
	} else if (event->is_cpu_time) {
		double weight_ns = (double)sample.period * event->ns_per_count;
		BACKLOG_ADD(&machine->backlog, sample, machine->now_ns, stamp->cpu < 0 ? UNKNOWN_CPU : stamp->cpu,
		            thread, weight_ns ? (uint32_t)MIN(MAX(weight_ns + 0.5, 1), UINT32_MAX) : 0, stack);
	} else {
		add_counted_event(replay, &sample, thread, stack);
	}
	if (stamp->cpu >= 0)
		machine_cpu(machine, stamp->cpu)->last_ns = machine->now_ns;
}

static void on_comm(struct replay *replay, struct perf_record record)
{
	struct machine *machine = &replay->machine;
	int32_t pid = (int32_t)cursor_u32(&record.body), tid = (int32_t)cursor_u32(&record.body);
	const char *name = cursor_string(&record.body);
	uint32_t thread = machine_thread(machine, pid, tid);
	if (record.misc & PERF_RECORD_MISC_COMM_EXEC) {
		code_forget(&replay->code, machine_process_of(machine, thread));
		machine_exec(machine, thread, name);
		if (EXCHANGE(replay->awaits_command, false))
			machine_count_fact(machine, "", "command_pid", (uint32_t)pid);
	} else {
		machine_name(machine, thread, name);
	}
}

struct task {
	int32_t pid, parent_pid, tid, parent_tid;
};

static void add_existing(struct machine *machine, struct task task)
{
	if (task.pid == task.tid && task.pid > 0 && !idmap_get(&machine->cast.process_by_pid, task.pid))
		cast_begin_process(&machine->cast,
		                   (struct process_event){BACKLOG_ALREADY, .origin = ORIGIN_EXISTING, .pid = task.pid,
		                                          .parent_pid = task.parent_pid});
	machine_thread(machine, task.pid, task.tid);
}

static void on_fork(struct replay *replay, struct perf_record record)
{
	struct machine *machine = &replay->machine;
	struct task task;
	cursor_read(&record.body, &task, sizeof(task));
	// perf makes up a fork for each task that was there before it, and lists the task's own mappings afterwards.
	if (machine->now_ns == BACKLOG_ALREADY || record.misc & PERF_RECORD_MISC_FORK_EXEC) {
		add_existing(machine, task);
		return;
	}
	uint32_t parent = machine_thread(machine, task.parent_pid, task.parent_tid);
	uint32_t child = machine_fork(machine, parent, task.pid, task.tid);
	if (child && task.pid == task.tid)
		code_inherit(&replay->code, machine_process_of(machine, parent), machine_process_of(machine, child));
}

static void on_task_exit(struct replay *replay, struct perf_record record)
{
	struct machine *machine = &replay->machine;
	struct task task;
	cursor_read(&record.body, &task, sizeof(task));
	uint32_t thread = machine_thread(machine, task.pid, task.tid);
	machine_exit(machine, thread);
	// The kernel follows a task no further, so this has to do for its last switch.
	const struct machine_thread *state = machine_state(machine, thread);
	if (machine->is_scoped && thread > THREAD_IDLE && state->is_running)
		machine_switch(machine, (struct switch_event){.cpu = state->cpu, .prev = thread, .state = STATE_DEAD});
}

// For a file that does not say which CPU a thread ran on: the one that it has, or else the first that is free.
static uint16_t choose_cpu(struct machine *machine, uint32_t thread)
{
	import_warn(machine->import,
	            "its switches have no CPU numbers, so theirs are made up: record with --sample-cpu");
	const struct machine_thread *state = machine_state(machine, thread);
	uint16_t cpu = 0;
	while (!state->is_running && cpu < MOST_CPUS - 1 && machine_cpu(machine, cpu)->thread)
		cpu++;
	return state->is_running ? state->cpu : cpu;
}

// One record tells that a thread leaves, and another that one arrives. A tracepoint says more, but a recording of some
// tasks has it only as they leave.
static void on_switch(struct replay *replay, struct perf_record record)
{
	struct machine *machine = &replay->machine;
	struct perf_stamp stamp = perf_read_stamp(&replay->file, record.body);
	uint32_t thread = machine_thread(machine, stamp.pid, stamp.tid), other = 0;
	if (record.type == PERF_RECORD_SWITCH_CPU_WIDE) {
		int32_t pid = (int32_t)cursor_u32(&record.body);
		other = machine_thread(machine, pid, (int32_t)cursor_u32(&record.body));
	}
	uint16_t cpu = stamp.cpu < 0 ? choose_cpu(machine, thread) : stamp.cpu;
	uint32_t current = machine_cpu(machine, cpu)->thread;
	machine_cpu(machine, cpu)->last_ns = machine->now_ns;
	if (!(record.misc & PERF_RECORD_MISC_SWITCH_OUT)) {
		// A thread's last switch has no record.
		bool has_died = current > THREAD_IDLE && machine_state(machine, current)->has_ended;
		if (current != thread)
			machine_switch(machine, (struct switch_event){.cpu = cpu,
			                                              .prev = has_died ? current : other,
			                                              .next = thread,
			                                              .state = has_died ? STATE_DEAD : 0});
	} else if (!replay->has_switch_tracepoint) {
		thread = thread ? thread : current;
		enum thread_state state = record.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? STATE_READY
		                          : machine_state(machine, thread)->has_ended       ? STATE_DEAD
		                                                                            : STATE_UNKNOWN;
		machine_switch(machine,
		               (struct switch_event){.cpu = cpu, .prev = thread, .next = other, .state = state});
	}
}

static void on_lost(struct replay *replay, struct perf_record record)
{
	struct perf_stamp stamp = perf_read_stamp(&replay->file, record.body);
	bool are_samples = record.type == PERF_RECORD_LOST_SAMPLES;
	cursor_take(&record.body, are_samples ? 0 : sizeof(uint64_t));
	uint64_t count = cursor_u64(&record.body);
	uint32_t affects = stamp.event->is_cpu_time ? LOST_SAMPLES : LOST_EVENTS;
	if (!are_samples) {
		replay->timed_losses += count;
		machine_lose(&replay->machine, stamp.cpu, count, replay->losable, "perf's buffer was full");
	} else if (replay->machine.now_ns == BACKLOG_ALREADY) {
		replay->summed_losses += count;
		replay->summed_affects |= affects;
	} else {
		machine_lose(&replay->machine, -1, count, affects, "the kernel could not take some samples");
	}
}

// As it ends, perf sums up each event's losses without a time. The kernel may have reported them already.
static void add_untimed_losses(struct replay *replay)
{
	struct backlog *backlog = &replay->machine.backlog;
	if (replay->summed_losses > replay->timed_losses)
		BACKLOG_ADD(backlog, lost, BACKLOG_ALREADY, backlog->last_ns - backlog->first_ns, -1,
		            replay->summed_losses - replay->timed_losses, replay->summed_affects,
		            trace_writer_string(replay->file.import->writer, "perf lost them, and does not say when"));
}

static void take_record(struct replay *replay, struct perf_record record)
{
	if (record.type == PERF_RECORD_SAMPLE)
		on_sample(replay, record);
	else if (record.type == PERF_RECORD_MMAP || record.type == PERF_RECORD_MMAP2)
		code_on_mmap(&replay->code, record);
	else if (record.type == PERF_RECORD_KSYMBOL)
		code_on_ksymbol(&replay->code, record);
	else if (record.type == PERF_RECORD_COMM)
		on_comm(replay, record);
	else if (record.type == PERF_RECORD_FORK)
		on_fork(replay, record);
	else if (record.type == PERF_RECORD_EXIT)
		on_task_exit(replay, record);
	else if (record.type == PERF_RECORD_SWITCH || record.type == PERF_RECORD_SWITCH_CPU_WIDE)
		on_switch(replay, record);
	else if (record.type == PERF_RECORD_LOST || record.type == PERF_RECORD_LOST_SAMPLES)
		on_lost(replay, record);
	else if (record.type == PERF_RECORD_THROTTLE)
		import_warn(replay->file.import, "the kernel throttled the sampling, so some CPU time has no samples");
}

// By the names that perf report --stats gives them.
static void write_counts(struct replay *replay)
{
	static const char *const names[RECORD_TYPES] = {NULL,           "MMAP",
	                                                "LOST",         "COMM",
	                                                "EXIT",         "THROTTLE",
	                                                "UNTHROTTLE",   "FORK",
	                                                "READ",         "SAMPLE",
	                                                "MMAP2",        "AUX",
	                                                "ITRACE_START", "LOST_SAMPLES",
	                                                "SWITCH",       "SWITCH_CPU_WIDE",
	                                                "NAMESPACES",   "KSYMBOL",
	                                                "BPF_EVENT",    "CGROUP",
	                                                "TEXT_POKE",    [RECORD_FEATURE] = "FEATURE",
	                                                "COMPRESSED",   [RECORD_COMPRESSED2] = "COMPRESSED2"};
	uint64_t total = 0;
	for (unsigned type = 0; type < RECORD_TYPES; type++) {
		total += replay->file.counts[type];
		if (names[type] && replay->file.counts[type])
			machine_count_fact(&replay->machine, "records.", names[type], replay->file.counts[type]);
	}
	machine_count_fact(&replay->machine, "", "records", total);
}

static void prepare(struct replay *replay)
{
	struct perf_file *file = &replay->file;
	struct machine *machine = &replay->machine;
	perf_weigh_events(file);
	replay->losable = LOST_PROCESSES | LOST_MAPPINGS;
	VEC_FOR(event, &file->events) {
		if (event->attr.type == PERF_TYPE_TRACEPOINT && event->sample_count) {
			event->tracepoint = tracepoints_kind_by_id(&replay->tracepoints, (uint32_t)event->attr.config);
			tracepoints_expect(&replay->tracepoints, event->tracepoint);
			event->tracepoint->count += event->sample_count - 1;
			replay->losable |= LOST_TRACEPOINTS;
		}
		replay->awaits_command |= event->attr.enable_on_exec;
		replay->losable |= event->is_cpu_time ? LOST_SAMPLES : event->sample_count ? LOST_EVENTS : 0;
	}
	machine->has_switches = file->counts[PERF_RECORD_SWITCH] || file->counts[PERF_RECORD_SWITCH_CPU_WIDE];
	replay->losable |= machine->has_switches ? LOST_SWITCHES : 0;
	replay->has_switch_tracepoint = tracepoints_include(&replay->tracepoints, "sched_switch");
	if (machine->is_scoped && replay->has_switch_tracepoint && !machine->has_switches)
		import_warn(file->import, "it tells when its threads leave a CPU but not when they return: "
		                          "record with --switch-events");
	replay->tracepoints.tasks_are_known = true;
	tracepoints_start(&replay->tracepoints);
	replay->provider = trace_writer_string(file->import->writer, "perf");
	code_init(&replay->code, file);
	write_counts(replay);
}

static bool read_file(struct import *import, struct error *err)
{
	enum {
		PREFETCHED_AHEAD = 8
	};
	SCOPED(replay) struct replay replay = {.file = {import, &replay.tracepoints}};
	struct machine *machine = &replay.machine;
	machine_init(machine, import);
	tracepoints_init(&replay.tracepoints, machine);
	if (!perf_file_read(&replay.file, err))
		return false;
	prepare(&replay);
	const struct perf_entry *entries = replay.file.entries.items;
	for (size_t i = 0, count = replay.file.entries.count; i < count; i++) {
		__builtin_prefetch(entries[MIN(i + PREFETCHED_AHEAD, count - 1)].bytes);
		machine->now_ns = entries[i].time_ns ? (int64_t)entries[i].time_ns : BACKLOG_ALREADY;
		take_record(&replay, perf_record_at(entries[i].bytes));
	}
	tracepoints_finish(&replay.tracepoints);
	add_untimed_losses(&replay);
	if (replay.file.lacks_records)
		machine_lose(machine, -1, 0, replay.losable, "the file is cut short");
	code_write_names(&replay.code);
	if (replay.file.clock.wall_ns && machine->backlog.has_times)
		start_time_write(import->writer, machine->backlog.first_ns,
		                 replay.file.clock.wall_ns - replay.file.clock.own_ns + machine->backlog.first_ns);
	machine_finish(machine);
	return true;
}

static bool recognises(struct cursor head)
{
	const void *magic = cursor_take(&head, 8);
	return magic &&
	       (!memcmp(magic, "PERFILE2", 8) || !memcmp(magic, "2ELIFREP", 8) || !memcmp(magic, "PERFFILE", 8));
}

const struct importer perf_importer = {"perf.data", recognises, read_file};
