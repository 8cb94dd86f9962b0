#include "base/idmap.h"
#include "model/allocations.h"
#include "model/heap_doubts.h"
#include "model/stacks.h"
#include "model/stream.h"

enum {
	TIME,
	THREAD,
	OP,
	ADDRESS,
	SIZE,
	STACK,
	// These take pairing allocations with frees.
	FREED,
	END,
	LIFETIME,
	UNFREED,
	FREED_BY,
	FREED_THREAD,
	TEMPORARY
};

static const struct column_decl columns[] = {
        {"time_ns", TYPE_TIME, TIME, NULL,
         "When the call that allocated it returned; NULL if that was before the trace"},
        {"freed_ns", TYPE_TIME, FREED, NULL,
         "When it was freed; NULL if it never was; if `freed_by` is unknown, the earliest that it may have been"},
        {"end_ns", TYPE_TIME, END, NULL, "That, or else when its process ended; NULL if it outlived the trace"},
        {"lifetime_ns", TYPE_DURATION, LIFETIME, NULL, "From allocation to free, if both were seen"},
        THREAD_COLUMNS(THREAD),
        {"op", TYPE_TEXT, OP, lookup_id, "malloc, calloc, realloc, aligned or new"},
        {"address", TYPE_ADDRESS, ADDRESS, NULL, "Start"},
        {"size", TYPE_BYTES, SIZE, NULL, "Bytes asked for"},
        {"unfreed", TYPE_BYTES, UNFREED, NULL,
         "The size if no call freed it, 0 if one did, and NULL if that is unknown"},
        {"freed_by", TYPE_TEXT, FREED_BY, lookup_id,
         "free, delete or realloc; exec or exit if it was left until then; unknown if its free may have been lost"},
        {"freed_tid", TYPE_NUMBER, FREED_THREAD, lookup_thread_tid, "The thread that freed it"},
        {"temporary", TYPE_COUNT, TEMPORARY, NULL, "1 if its thread freed it before allocating anything else, or 0"},
        STACK_COLUMNS("stack", STACK, "Where it was allocated"),
        ALLOCATION_COLUMNS(SIZE, STACK, "end_ns"),
};

static const struct preset_decl presets[] = {
        ALLOCATION_PRESETS("count"),
        {"Allocations", NULL, "time_ns, freed_ns, process, tid, op, address, size, class, freed_by, site"},
};

static const struct graph_decl graphs[] = {ALLOCATION_GRAPHS};

struct replay {
	struct model *model;
	struct table_build *build;
	bool pairs;
	struct heap_doubts doubts;
	VEC(struct idmap) live; // rows plus 1 by address, for each process and then for each thread without one
	VEC(struct thread_past {
		uint32_t allocated, freed; // its last rows, plus 1
	}) threads;
	uint32_t unknown, failed_realloc; // words
};

static void replay_cleanup(struct replay *replay)
{
	VEC_FOR(live, &replay->live)
		idmap_cleanup(live);
	vec_free(&replay->live);
	vec_free(&replay->threads);
	heap_doubts_cleanup(&replay->doubts);
}

struct fate {
	int64_t freed_ns, end_ns, lifetime_ns, unfreed;
	uint32_t by, thread;
	bool is_temporary;
};

static inline void set_fate(struct store *stores, uint32_t row, struct fate fate)
{
	store_set(&stores[FREED], row, fate.freed_ns);
	store_set(&stores[END], row, fate.end_ns);
	store_set(&stores[LIFETIME], row, fate.lifetime_ns);
	store_set(&stores[UNFREED], row, fate.unfreed);
	store_set(&stores[FREED_BY], row, fate.by);
	store_set(&stores[FREED_THREAD], row, fate.thread);
	store_set(&stores[TEMPORARY], row, fate.is_temporary);
}

static void set_unknown_fate(const struct replay *replay, uint32_t row, int64_t time_ns)
{
	set_fate(replay->build->stores, row, (struct fate){time_ns, time_ns, MISSING, MISSING, replay->unknown});
}

static struct idmap *live_in(const struct replay *replay, uint32_t thread)
{
	uint32_t process = model_process_id(replay->model, replay->model->threads.items[thread].process);
	return &replay->live.items[process ? process : replay->model->processes.count + thread];
}

static void note_live(struct replay *replay, const struct heap_change_event *change, uint32_t row)
{
	uint32_t earlier = EXCHANGE(*idmap_slot(live_in(replay, change->thread), change->address), row + 1);
	if (!earlier)
		return;
	// Its address is given out again, so it was freed unseen.
	int64_t start_ns = store_get(&replay->build->stores[TIME], earlier - 1);
	int64_t doubt_ns =
	        heap_doubts_first(&replay->doubts, model_thread(replay->model, change->thread)->process, start_ns);
	set_unknown_fate(replay, earlier - 1, doubt_ns < change->time_ns ? doubt_ns : start_ns);
}

static void add_allocation(struct replay *replay, const struct heap_change_event *change)
{
	struct store *stores = replay->build->stores;
	uint32_t row = replay->build->row_count++;
	store_set(&stores[TIME], row, change->time_ns);
	store_set(&stores[THREAD], row, change->thread);
	store_set(&stores[OP], row, change->op);
	store_set(&stores[ADDRESS], row, (int64_t)change->address);
	store_set(&stores[SIZE], row, (int64_t)MIN(change->size, INT64_MAX));
	if (build_wants(replay->build, STACK))
		store_set(&stores[STACK], row, stacks_resolve(replay->model, change->stack, change->time_ns));
	if (replay->pairs) {
		replay->threads.items[change->thread].allocated = row + 1;
		note_live(replay, change, row);
	}
}

// A block that is not known was allocated before the trace, or before a fork.
static void add_free(struct replay *replay, const struct heap_change_event *change)
{
	struct idmap *live = live_in(replay, change->thread);
	struct thread_past *past = &replay->threads.items[change->thread];
	past->freed = idmap_get(live, change->address);
	if (!past->freed)
		return;
	idmap_remove(live, change->address);
	struct store *stores = replay->build->stores;
	int64_t start_ns = store_get(&stores[TIME], past->freed - 1), end_ns = MAX(change->time_ns, start_ns);
	set_fate(stores, past->freed - 1,
	         (struct fate){end_ns, end_ns, end_ns - start_ns, 0, change->op, change->thread,
	                       past->freed == past->allocated});
}

static void add_change(struct replay *replay, const struct heap_change_event *change)
{
	if (change->frees) {
		if (replay->pairs)
			add_free(replay, change);
	} else if (change->op != replay->failed_realloc) {
		add_allocation(replay, change);
	} else if (replay->pairs && replay->threads.items[change->thread].freed) {
		note_live(replay, change, EXCHANGE(replay->threads.items[change->thread].freed, 0) - 1);
	}
}

static void add_block(struct replay *replay, const struct block *block)
{
#define FIELD(name) (BLOCK_FIELD(block, heap_change, name) ? BLOCK_FIELD(block, heap_change, name)[i] : 0)
	for (uint32_t i = 0; i < block->count; i++)
		add_change(replay, &(struct heap_change_event){FIELD(time_ns), FIELD(thread), FIELD(frees),
		                                               model_string(replay->model, FIELD(op)), FIELD(address),
		                                               FIELD(size), FIELD(stack)});
#undef FIELD
}

static void settle_unfreed(const struct replay *replay, uint32_t index)
{
	const struct idmap *live = &replay->live.items[index];
	const struct process *process = model_process(replay->model, index);
	struct store *stores = replay->build->stores;
	struct fate left = {MISSING, process->defined ? process->end_ns : MISSING, MISSING};
	if (left.end_ns != MISSING)
		left.by = model_intern(replay->model, process->exit_code < 0 && process->signal < 0 ? "exec" : "exit");
	for (const struct idmap_entry *entry = live->entries; entry < live->entries + live->capacity; entry++) {
		if (!entry->id)
			continue;
		uint32_t row = entry->id - 1;
		int64_t start_ns = store_get(&stores[TIME], row);
		int64_t doubt_ns = heap_doubts_first(&replay->doubts, index, start_ns);
		struct fate fate = left;
		fate.end_ns = left.end_ns == MISSING ? MISSING : MAX(left.end_ns, start_ns);
		fate.unfreed = build_wants(replay->build, SIZE) ? store_get(&stores[SIZE], row) : 0;
		if (doubt_ns <= (fate.end_ns == MISSING ? replay->model->end_ns : fate.end_ns))
			set_unknown_fate(replay, row, doubt_ns);
		else
			set_fate(stores, row, fate);
	}
}

// Those at time 0 were there before the trace, as in one that was cut out of another.
static void forget_first_times(struct table_build *build)
{
	struct store *stores = build->stores;
	for (size_t row = 0; stores[TIME].form && row < build->row_count && !store_get(&stores[TIME], row); row++) {
		store_set(&stores[TIME], row, MISSING);
		store_set(&stores[LIFETIME], row, MISSING);
		store_set(&stores[TEMPORARY], row, 0);
	}
}

static bool make_room(struct model *model, struct table_build *build, struct error *err)
{
	static const unsigned wide[] = {TIME, ADDRESS, FREED, END}, small[] = {SIZE, LIFETIME, UNFREED, TEMPORARY};
	size_t rows = model->trace->row_counts[EVENT_heap_change];
	for (size_t i = 0; i < COUNT_OF(wide); i++)
		build_values(build, wide[i], STORE_WIDE, rows);
	for (size_t i = 0; i < COUNT_OF(small); i++)
		build_values(build, small[i], STORE_SMALL, rows);
	uint32_t word_codes = count_word_codes(model, (const char *[]){"exec", "exit", "unknown", NULL});
	build_codes(build, OP, word_codes, rows);
	build_codes(build, FREED_BY, word_codes, rows);
	build_codes(build, THREAD, model->threads.count, rows);
	build_codes(build, FREED_THREAD, model->threads.count, rows);
	return build_stacks(model, build, STACK, rows, err);
}

static field_set fields_for(const struct table_build *build, bool pairs)
{
	return FIELD_BIT(heap_change, time_ns) | FIELD_BIT(heap_change, frees) | FIELD_BIT(heap_change, op) |
	       (pairs || build_wants(build, THREAD) ? FIELD_BIT(heap_change, thread) : 0) |
	       (pairs || build_wants(build, ADDRESS) ? FIELD_BIT(heap_change, address) : 0) |
	       (build_wants(build, SIZE) ? FIELD_BIT(heap_change, size) : 0) |
	       (build_wants(build, STACK) ? FIELD_BIT(heap_change, stack) : 0);
}

static bool build_heap(struct model *model, struct table_build *build, struct error *err)
{
	SCOPED(replay)
	struct replay replay = {
	        .model = model,
	        .build = build,
	        .pairs = build->wanted >> FREED,
	        .unknown = model_intern(model, "unknown"),
	        .failed_realloc = model_intern(model, HEAP_FAILED_REALLOC),
	};
	build->wanted |= replay.pairs << TIME | build_wants(build, UNFREED) << SIZE;
	if (!heap_doubts_read(model, &replay.doubts, err) || !make_room(model, build, err))
		return false;
	vec_extend_to(&replay.live, model->processes.count + model->threads.count);
	vec_extend_to(&replay.threads, model->threads.count);

	SCOPED(stream)
	struct stream *stream =
	        stream_open(model, EVENT_heap_change, fields_for(build, replay.pairs), (struct range){0, INT64_MAX});
	for (const struct block *block; (block = stream_next(stream));)
		add_block(&replay, block);
	for (uint32_t i = 0; i < replay.live.count; i++)
		if (replay.live.items[i].count)
			settle_unfreed(&replay, i);
	forget_first_times(build);
	build_stacks_finish(model, build, STACK);
	return stream_finish(stream, err);
}

const struct table_decl heap_table = {
        .name = "heap",
        .title = "Heap",
        .about = "a block that a program got from malloc, new or their kin during the trace",
        .notes = "realloc frees the old block and allocates the new one, also where it does not move. What a child "
                 "inherits at fork stays its parent's row.",
        .columns = columns,
        .column_count = COUNT_OF(columns),
        .span = {"time_ns", "end_ns", .lifetime = true},
        .view = {.listed = "time_ns, freed_ns, process, tid, op, address, size, freed_by",
                 .sort = "time_ns",
                 .group = "process, pid",
                 .measures = "count, sum(size), sum(unfreed)",
                 .weight = "size"},
        TABLE_VIEWS(presets, graphs),
        .build = build_heap,
};
