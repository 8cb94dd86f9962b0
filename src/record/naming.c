#include "record/naming.h"

#include <sys/resource.h>

#include "base/parallel.h"
#include "base/units.h"
#include "record/clock.h"
#include "symbols/addresses.h"

enum {
	IDLE_ROUNDS_BEFORE_CLOSING = 4
};

// One binary's share of a round. The job may use the binary's `names` and image, and nothing else of it that changes.
struct naming_task {
	struct binary *binary;
	uint64_t *addresses;
	size_t count;
	size_t first; // those before it have names from symbol tables already
	struct arena arena;
	struct frame_name *names;
	VEC(struct jit_entry) jit_entries;
};

struct naming_round {
	VEC(struct naming_task) tasks;
	int64_t origin_ns, elapsed_ns;
	bool is_last;
};

static void name_elf(struct naming_task *task, bool deeply)
{
	struct binary *binary = task->binary;
	if (!binary->names) {
		binary->names = names_open(&(struct names_subject){binary->name, binary->path, binary->build_id,
		                                                   binary->image, binary->root_fd});
	}
	if (deeply) {
		enum name_detail before = names_detail(binary->names);
		names_deepen(binary->names, &(struct names_search){0});
		if (names_detail(binary->names) > before)
			task->first = 0;
	}
	task->names = mem_zarray(task->count, sizeof(*task->names));
	names_lookup(binary->names, task->addresses + task->first, task->count - task->first, &task->arena,
	             task->names + task->first);
}

static void keep_jit_entry(void *context, const struct jit_entry *entry)
{
	struct naming_task *task = context;
	struct jit_entry kept = *entry;
	kept.name = arena_text(&task->arena, entry->name, strlen(entry->name));
	vec_push(&task->jit_entries, kept);
}

static void name_jit(struct naming_task *task)
{
	addresses_sort(task->addresses, task->count, sizeof(*task->addresses));
	jit_files_read(&task->binary->jit, task->binary->root_fd,
	               &(struct jit_request){task->addresses, task->count, keep_jit_entry, task});
}

static void run_task(void *context, size_t index, unsigned worker)
{
	(void)worker;
	struct naming_round *round = context;
	struct naming_task *task = &round->tasks.items[index];
	if (task->binary->kind == CODE_JIT)
		name_jit(task);
	else
		name_elf(task, round->is_last);
}

static void run_round(void *context)
{
	struct naming_round *round = context;
	// Only reading the rings is urgent.
	setpriority(PRIO_PROCESS, gettid(), 0);
	if (round->is_last)
		parallel_for(round->tasks.count, run_task, round);
	else
		for (size_t i = 0; i < round->tasks.count; i++)
			run_task(round, i, 0);
}

static void add_task(struct naming_round *round, struct binaries *binaries, struct binary *binary)
{
	size_t count = binary->frames.addresses.count, named = binary->named_count;
	bool is_jit = binary->kind == CODE_JIT;
	// A dying process can still add a frame or two.
	if (is_jit && binary->process_ended && named == count && ++binary->idle_rounds == IDLE_ROUNDS_BEFORE_CLOSING)
		jit_files_cleanup(&binary->jit);
	if (!count || (is_jit ? !binary->process_ended : !binary->image) ||
	    (named == count && (is_jit || !round->is_last)))
		return;
	if (!is_jit && !binaries_tables(binaries, binary))
		return;
	size_t skipped = is_jit || round->is_last ? 0 : named;
	vec_push(&round->tasks, (struct naming_task){
	                                .binary = binary,
	                                .addresses = mem_copy(binary->frames.addresses.items + skipped,
	                                                      (count - skipped) * sizeof(uint64_t)),
	                                .count = count - skipped,
	                                .first = named - skipped,
	                        });
	binary->named_count = count;
}

void naming_start(struct naming *naming, struct binaries *binaries, int64_t origin_ns, int64_t elapsed_ns, bool is_last)
{
	SCOPED(mem) struct naming_round *round = mem_zalloc(sizeof(*round));
	round->origin_ns = origin_ns;
	round->elapsed_ns = elapsed_ns;
	round->is_last = is_last;
	VEC_FOR(binary, &binaries->all)
		add_task(round, binaries, *binary);
	binaries->has_unnamed = false;
	if (!round->tasks.count)
		return;
	naming->round = MOVE(round);
	naming->job = job_start(run_round, naming->round);
}

static void write_elf_names(const struct naming_task *task, struct trace_writer *writer, bool is_last)
{
	const struct frame_set *frames = &task->binary->frames;
	for (size_t i = task->first; i < task->count; i++) {
		for (uint32_t depth = 0; depth < task->names[i].count; depth++) {
			const struct location *location = &task->names[i].locations[depth];
			TRACE_ADD(writer, symbol, .frame = idmap_get(&frames->ids, task->addresses[i]), .depth = depth,
			          .function = trace_writer_string(writer, location->function),
			          .file = trace_writer_string(writer, location->file), .line = location->line);
		}
	}
	if (is_last)
		TRACE_ADD(writer, naming, .binary = frames->binary, .detail = names_detail(task->binary->names));
}

static void write_jit_names(const struct naming_task *task, struct trace_writer *writer,
                            const struct naming_round *round)
{
	int64_t monotonic_origin_ns = round->origin_ns + clock_ns(CLOCK_MONOTONIC) - probe_clock_ns();
	VEC_FOR(entry, &task->jit_entries) {
		// Code that came later names nothing in the trace, and must not lengthen it.
		if (entry->monotonic_ns > (uint64_t)(monotonic_origin_ns + round->elapsed_ns))
			continue;
		int64_t time_ns = (int64_t)entry->monotonic_ns - monotonic_origin_ns;
		TRACE_ADD(writer, jit_code, .time_ns = MAX(time_ns, 0), .binary = task->binary->frames.binary,
		          .address = entry->address, .size = entry->size,
		          .function = trace_writer_string(writer, entry->name));
	}
}

bool naming_collect(struct naming *naming, struct trace_writer *writer, int64_t patience_ns)
{
	if (!job_wait(&naming->job, patience_ns))
		return false;
	for (size_t i = 0; naming->round && i < naming->round->tasks.count; i++) {
		const struct naming_task *task = &naming->round->tasks.items[i];
		if (task->binary->kind == CODE_JIT)
			write_jit_names(task, writer, naming->round);
		else
			write_elf_names(task, writer, naming->round->is_last);
	}
	return naming_discard(naming);
}

bool naming_discard(struct naming *naming)
{
	if (!job_wait(&naming->job, 3 * NS_PER_S))
		return false;
	SCOPED(mem) struct naming_round *round = MOVE(naming->round);
	if (!round)
		return true;
	VEC_FOR(task, &round->tasks) {
		free(task->addresses);
		free(task->names);
		vec_free(&task->jit_entries);
		arena_cleanup(&task->arena);
	}
	vec_free(&round->tasks);
	return true;
}
