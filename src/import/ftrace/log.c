#include "import/ftrace/log.h"

#include "import/ftrace/printed.h"
#include "symbols/addresses.h"
#include "symbols/kallsyms.h"

void log_init(struct log *log, struct import *import)
{
	*log = (struct log){0};
	machine_init(&log->machine, import);
	tracepoints_init(&log->tracepoints, &log->machine);
}

void log_cleanup(struct log *log)
{
	tracepoints_cleanup(&log->tracepoints);
	machine_cleanup(&log->machine);
	VEC_FOR(module, &log->modules)
		frame_set_cleanup(*module);
	vec_free(&log->modules);
	vec_free(&log->entries);
	vec_free(&log->latest);
	vec_free(&log->frames);
	idmap_cleanup(&log->names_by_tid);
	strings_cleanup(&log->names);
	strings_cleanup(&log->module_names);
	strings_cleanup(&log->functions);
	arena_cleanup(&log->arena);
}

void log_add(struct log *log, struct log_entry entry)
{
	// The least time means that a CPU has had no record.
	entry.time_ns = MIN(MAX(entry.time_ns, 1), FARTHEST_TIME_NS);
	vec_push(&log->entries, entry);
	vec_extend_to(&log->latest, entry.cpu + 1U);
	log->latest.items[entry.cpu] = log->entries.count;
	if (entry.kind)
		tracepoints_expect(&log->tracepoints, entry.kind);
}

void log_name_thread(struct log *log, int32_t tid, struct string name)
{
	if (tid > 0 && name.length && *name.text != '<' && !idmap_get(&log->names_by_tid, tid))
		*idmap_slot(&log->names_by_tid, tid) = strings_intern(&log->names, name.text, name.length);
}

// Text has no offsets in modules, so a frame is a whole function, with a number for an address.
void log_add_frame(struct log *log, const char *module, const char *function)
{
	struct import *import = log->machine.import;
	if (!log->frames.count && kernel_function_is_tracer(function))
		return;
	uint32_t id = strings_intern(&log->module_names, module, strlen(module));
	if (id > log->modules.count) {
		vec_push(&log->modules, arena_alloc(&log->arena, sizeof(struct frame_set)));
		*log->modules.items[id - 1] = (struct frame_set){CODE_KERNEL, strings_get(&log->module_names, id).text};
		TRACE_ADD(import->writer, naming, stack_tree_binary(&import->tree, log->modules.items[id - 1]),
		          DETAIL_SYMBOLS);
	}
	uint32_t known_count = import->tree.frame_count;
	uint32_t frame = stack_tree_frame(&import->tree, log->modules.items[id - 1],
	                                  strings_intern(&log->functions, function, strlen(function)));
	if (frame > known_count)
		TRACE_ADD(import->writer, symbol, frame, .function = trace_writer_string(import->writer, function));
	vec_push(&log->frames, frame);
}

void log_end_stack(struct log *log, unsigned cpu)
{
	uint32_t stack = 0;
	while (log->frames.count)
		stack = stack_tree_push(&log->machine.import->tree, stack, log->frames.items[--log->frames.count]);
	if (stack && cpu < log->latest.count && log->latest.items[cpu])
		log->entries.items[log->latest.items[cpu] - 1].stack = stack;
}

static struct hit hit_of(const struct log *log, const struct log_entry *entry, struct printed *printed)
{
	struct hit hit = {entry->kind, entry->cpu, .stack = entry->stack, .context = entry->context};
	if (log->is_text)
		printed_parse(printed, (struct string){(const char *)entry->bytes, entry->size}, &hit);
	else
		hit.data = cursor_over(entry->bytes, entry->size);
	return hit;
}

// A program's markers tell which process its thread belongs to. Those that may be written for another process do not.
static void learn_pids(struct log *log, struct printed *printed)
{
	VEC_FOR(entry, &log->entries) {
		if (!entry->kind || !tracepoint_is_marker(entry->kind) ||
		    idmap_get(&log->machine.pids, (uint32_t)entry->tid))
			continue;
		struct hit hit = hit_of(log, entry, printed);
		const char *text = hit_text(&log->tracepoints, &hit, "buf");
		if (*text == 'B')
			machine_learn_pid(&log->machine, entry->tid, marker_pid(text));
	}
}

static void suggest_names(struct log *log)
{
	struct machine *machine = &log->machine;
	bool lacks_processes = false;
	machine->now_ns = BACKLOG_ALREADY;
	for (size_t id = 1; id < machine->cast.processes.count; id++) {
		const struct cast_process *process = &machine->cast.processes.items[id];
		const char *name = strings_get(&log->names, idmap_get(&log->names_by_tid, process->pid)).text;
		if (name && (!process->name || !idmap_get(&machine->cast.thread_by_tid, process->pid)))
			cast_name_process(&machine->cast, process->name ? machine->backlog.last_ns : BACKLOG_ALREADY,
			                  id, name);
	}
	for (size_t id = THREAD_IDLE + 1; id < machine->cast.threads.count; id++) {
		int32_t tid = machine->cast.threads.items[id].tid;
		machine_suggest_name(machine, id, strings_get(&log->names, idmap_get(&log->names_by_tid, tid)).text);
		lacks_processes |= !idmap_get(&machine->pids, tid);
	}
	if (lacks_processes)
		import_warn(machine->import,
		            "a thread whose process the file does not tell is shown as a process of its own");
}

bool log_replay(struct log *log, struct error *err)
{
	struct machine *machine = &log->machine;
	if (!log->entries.count)
		return fail(err, "it holds no events that can be read");
	SCOPED(printed) struct printed printed = {0};
	vec_sort_by_address(&log->entries);
	learn_pids(log, &printed);
	tracepoints_start(&log->tracepoints);
	VEC_FOR(entry, &log->entries) {
		backlog_reach(&machine->backlog, machine->now_ns = (int64_t)entry->time_ns);
		if (entry->kind) {
			struct hit hit = hit_of(log, entry, &printed);
			hit.thread = machine_thread(machine, -1, entry->tid);
			tracepoints_add(&log->tracepoints, &hit);
		} else {
			machine_lose(machine, entry->cpu, entry->size, LOST_TRACEPOINTS, "ftrace's buffer was full");
		}
		machine_cpu(machine, entry->cpu)->last_ns = machine->now_ns;
	}
	tracepoints_finish(&log->tracepoints);
	suggest_names(log);
	machine_finish(machine);
	return true;
}
