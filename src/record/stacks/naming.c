#include "record/stacks/naming.h"

#include <stdatomic.h>
#include <sys/resource.h>

#include "base/parallel.h"
#include "base/units.h"
#include "record/clock.h"
#include "record/session.h"
#include "record/stacks/spaces.h"
#include "symbols/addresses.h"
#include "symbols/frame_name.h"

#define STUCK_AFTER_NS (3 * NS_PER_S)

// One binary's share of a round. The job may use the binary's `names` and image, and nothing else of it that changes.
struct naming_task {
	struct binary *binary; // NULL once the round has let go of it
	uint32_t binary_id;
	bool deeply;
	uint64_t *addresses;
	uint32_t *frames; // their ids
	size_t count;
	size_t first; // those before it have names from symbol tables already
	struct jit_files jit;
	struct arena arena;
	struct frame_name *names;
	VEC(struct jit_entry) jit_entries;
};

struct naming_round {
	struct job *job;
	struct trace_writer *writer;
	VEC(struct naming_task) tasks;
	int64_t origin_ns, elapsed_ns, started_ns;
	bool is_last, was_awaited;
	atomic_size_t begun_count; // of tasks, unless it is the last
	atomic_bool is_abandoned;
};

static void link_offsets(struct naming_task *task)
{
	for (uint64_t *address = task->addresses, bias; address < task->addresses + task->count; address++)
		if (image_bias(task->binary->image, *address, 1, *address, &bias))
			*address -= bias;
}

static void name_elf(struct naming_task *task)
{
	struct binary *binary = task->binary;
	if (binary->has_offsets)
		link_offsets(task);
	if (!binary->names) {
		binary->names = names_open(&(struct names_subject){binary->name, binary->path, binary->build_id,
		                                                   binary->image, binary->root_fd});
	}
	if (task->deeply) {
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
	jit_files_read(&task->jit, task->binary->root_fd,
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
		name_elf(task);
}

static void run_round(void *context)
{
	struct naming_round *round = context;
	// Only reading the rings is urgent.
	setpriority(PRIO_PROCESS, gettid(), 0);
	if (round->is_last)
		parallel_for(round->tasks.count, run_task, round);
	else
		for (size_t i; (i = round->begun_count++) < round->tasks.count && !round->is_abandoned;)
			run_task(round, i, 0);
}

static void add_task(struct naming_round *round, struct binaries *binaries, struct binary *binary,
                     enum naming_scope scope)
{
	struct frame_set *frames = &binary->frames;
	size_t count = frames->addresses.count, named = frames->named_count;
	bool is_jit = binary->kind == CODE_JIT;
	// In a trace that goes on for long, a file is closed before the end.
	bool deeply = !is_jit && (scope == NAME_ALL_DEEPLY || (binary->is_due && !binaries->tree->can_be_copied));
	if (binary->is_being_named || count == (deeply ? binary->deeply_named_count : named) ||
	    (is_jit ? !binary->process_ended && scope == NAME_NEW : !binaries_tables(binaries, binary)))
		return;
	size_t skipped = is_jit || deeply ? 0 : named;
	struct naming_task task = {
	        .binary = binary,
	        .binary_id = frames->binary,
	        .deeply = deeply,
	        .addresses = mem_copy(frames->addresses.items + skipped, (count - skipped) * sizeof(uint64_t)),
	        .frames = mem_zarray(count - skipped, sizeof(uint32_t)),
	        .count = count - skipped,
	        .first = named - skipped,
	};
	for (size_t i = 0; !is_jit && i < task.count; i++)
		task.frames[i] = idmap_get(&frames->ids, task.addresses[i]);
	if (is_jit)
		task.jit = jit_files_copy(&binary->jit);
	else
		jit_files_init(&task.jit, -1);
	vec_push(&round->tasks, task);
	binary->is_being_named = true;
	// A running JIT may yet give the same addresses other names.
	frames->named_count = !is_jit || binary->process_ended ? count : 0;
	binary->deeply_named_count = deeply ? count : binary->deeply_named_count;
}

void naming_start(struct naming *naming, struct session *session, enum naming_scope scope)
{
	SCOPED(mem) struct naming_round *round = mem_zalloc(sizeof(*round));
	struct binaries *binaries = &session->binaries;
	round->writer = session->writer;
	round->origin_ns = session->origin_ns;
	round->elapsed_ns = session->now_ns;
	round->started_ns = clock_ns(CLOCK_MONOTONIC);
	round->is_last = scope == NAME_ALL_DEEPLY;
	if (scope != NAME_NEW)
		spaces_update_jit_authors(session);
	VEC_FOR(binary, &binaries->all)
		add_task(round, binaries, *binary, scope);
	binaries->has_unnamed = false;
	if (!round->tasks.count)
		return;
	naming->round = MOVE(round);
	naming->round->job = job_start(run_round, naming->round);
}

static void write_elf_names(const struct naming_task *task, struct trace_writer *writer)
{
	for (size_t i = task->first; i < task->count; i++)
		frame_name_write(writer, task->frames[i], &task->names[i]);
	if (task->deeply)
		TRACE_ADD(writer, naming, .binary = task->binary_id, .detail = names_detail(task->binary->names));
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
		TRACE_ADD(writer, jit_code, .time_ns = MAX(time_ns, 0), .binary = task->binary_id,
		          .address = entry->address, .size = entry->size,
		          .function = trace_writer_string(writer, entry->name));
	}
}

static void write_names(const struct naming_round *round, size_t task_count)
{
	for (const struct naming_task *task = round->tasks.items; task < round->tasks.items + task_count; task++) {
		if (task->binary->kind == CODE_JIT)
			write_jit_names(task, round->writer, round);
		else
			write_elf_names(task, round->writer);
	}
}

static void let_go(struct naming_task *task)
{
	if (task->binary)
		MOVE(task->binary)->is_being_named = false;
}

static void round_free(struct naming_round *round)
{
	VEC_FOR(task, &round->tasks) {
		let_go(task);
		free(task->addresses);
		free(task->frames);
		free(task->names);
		jit_files_cleanup(&task->jit);
		vec_free(&task->jit_entries);
		arena_cleanup(&task->arena);
	}
	vec_free(&round->tasks);
	free(round);
}

static void free_abandoned(struct naming *naming, int64_t patience_ns)
{
	size_t kept = 0;
	VEC_FOR(round, &naming->abandoned) {
		if (job_wait(&(*round)->job, patience_ns))
			round_free(*round);
		else
			naming->abandoned.items[kept++] = *round;
	}
	naming->abandoned.count = kept;
}

bool naming_collect(struct naming *naming, int64_t patience_ns)
{
	free_abandoned(naming, 0);
	if (naming->round && job_wait(&naming->round->job, patience_ns)) {
		write_names(naming->round, naming->round->tasks.count);
		round_free(MOVE(naming->round));
	}
	return !naming->round;
}

void naming_await(struct naming *naming, int64_t patience_ns)
{
	if (naming->round && !EXCHANGE(naming->round->was_awaited, true))
		naming_collect(naming, patience_ns);
}

const struct trace_writer *naming_writer(const struct naming *naming)
{
	return naming->round ? naming->round->writer : NULL;
}

bool naming_is_stuck(const struct naming *naming)
{
	return naming->round && clock_ns(CLOCK_MONOTONIC) - naming->round->started_ns > STUCK_AFTER_NS;
}

void naming_abandon(struct naming *naming)
{
	struct naming_round *round = MOVE(naming->round);
	if (!round)
		return;
	vec_push(&naming->abandoned, round);
	round->is_abandoned = true;
	if (round->is_last)
		return;
	size_t begun_count = round->begun_count;
	write_names(round, begun_count ? begun_count - 1 : 0);
	for (size_t i = 0; i < round->tasks.count; i++)
		if (i + 1 != begun_count)
			let_go(&round->tasks.items[i]);
}

bool naming_discard(struct naming *naming)
{
	if (naming->round)
		vec_push(&naming->abandoned, MOVE(naming->round));
	free_abandoned(naming, STUCK_AFTER_NS);
	if (naming->abandoned.count)
		return false;
	vec_free(&naming->abandoned);
	return true;
}
