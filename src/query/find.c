// An event leads to the first row on its way from the root that matches. Events that lead to the same row have the same
// hash of that way, so they are added up by it, and only the heaviest rows' ways are spelled out.
#include "query/find.h"

#include "base/bulk.h"
#include "base/cancel.h"
#include "model/stacks.h"
#include "query/order.h"

enum outcome {
	NOT_SHOWN,
	GOES_ON,
	MATCHED
};

// Some steps: a hash of them, with their outcome in the low bits.
typedef uint64_t way;

static inline enum outcome outcome_of(way steps)
{
	return steps & 3;
}

static inline way extend(way steps, uint64_t value, enum outcome outcome)
{
	uint64_t hash = (steps * 0x9e3779b97f4a7c15) ^ value;
	hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
	hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
	return (hash ^ hash >> 32) << 2 | outcome;
}

struct finder {
	const struct layout *layout;
	struct search search;
	way *ways[TABLE_MOST_COLUMNS]; // by stack column and path
	VEC(struct step) steps;
	VEC(uint32_t) functions;
};

static void finder_cleanup(struct finder *finder)
{
	search_cleanup(&finder->search);
	for (unsigned column = 0; column < TABLE_MOST_COLUMNS; column++)
		free(finder->ways[column]);
	vec_free(&finder->steps);
	vec_free(&finder->functions);
}

static bool function_matches(const struct search *search, uint32_t function)
{
	return search->in_texts[search->model->stacks->functions.items[function].label];
}

// A path's way follows from its parent's, in either direction.
static way *trace_ways(const struct search *search, const struct level *level)
{
	const struct stacks *stacks = search->model->stacks;
	way *ways = bulk_array(stacks->paths.count, sizeof(*ways));
	ways[0] = level->shape == TREE_CALLEES ? NOT_SHOWN : GOES_ON;
	for (size_t id = 1; id < stacks->paths.count; id++) {
		const struct path *path = &stacks->paths.items[id];
		way outer = ways[path->parent];
		bool matches = function_matches(search, path->function);
		if (level_is_outwards(level))
			ways[id] = extend(matches ? 0 : outer, path->function, matches ? MATCHED : outcome_of(outer));
		else if (outcome_of(outer) == GOES_ON || (!outer && path->function == level->function))
			ways[id] = extend(outer, path->function, matches ? MATCHED : GOES_ON);
		else
			ways[id] = outer;
	}
	for (size_t id = 0; level->shape == TREE_CALLERS && id < stacks->paths.count; id++) {
		const struct path *path = &stacks->paths.items[id];
		ways[id] = !id ? NOT_SHOWN : path->function == level->function ? ways[id] : ways[path->parent];
	}
	return ways;
}

static void follow_block(const struct finder *finder, const struct rows *rows, uint32_t first, uint32_t count,
                         way *ways_out)
{
	for (uint32_t i = 0; i < count; i++)
		ways_out[i] = GOES_ON;
	VEC_FOR(level, &finder->layout->levels) {
		int64_t values[BLOCK_ROWS];
		rows_read(rows, level->column, first, count, values);
		const way *by_path = finder->ways[level->column];
		enum column_type type = rows_type(rows, level->column);
		for (uint32_t i = 0; i < count; i++) {
			if (outcome_of(ways_out[i]) != GOES_ON)
				continue;
			uint64_t step = by_path ? by_path[MAX(values[i], 0)] : (uint64_t)values[i];
			enum outcome outcome = by_path                                            ? outcome_of(step)
			                       : search_matches(&finder->search, type, values[i]) ? MATCHED
			                                                                          : GOES_ON;
			ways_out[i] = extend(ways_out[i], step, outcome);
		}
	}
}

// Slot 0 takes the events that lead to no match.
static bool group_by_match(const struct finder *finder, struct grouping *grouping, struct error *err)
{
	const struct rows *rows = grouping->rows;
	SCOPED(idmap) struct idmap slots = {0};
	grouping->slots = bulk_array(rows->count, sizeof(*grouping->slots));
	vec_push(&grouping->examples, 0);
	for (uint32_t first = 0; first < rows->count; first += BLOCK_ROWS) {
		if (first % (256 * BLOCK_ROWS) == 0 && !cancel_check(err))
			return false;
		uint32_t count = MIN(BLOCK_ROWS, rows->count - first);
		way ways[BLOCK_ROWS];
		follow_block(finder, rows, first, count, ways);
		for (uint32_t i = 0; i < count; i++) {
			if (outcome_of(ways[i]) != MATCHED)
				continue;
			uint32_t *slot = idmap_slot(&slots, ways[i]);
			if (!*slot) {
				*slot = grouping->examples.count;
				vec_push(&grouping->examples, first + i);
			}
			grouping->slots[first + i] = *slot;
		}
	}
	grouping->slot_count = grouping->examples.count;
	return true;
}

// Returns whether the last that it adds matches.
static bool spell_frames(struct finder *finder, const struct level *level, uint32_t path)
{
	const struct path *paths = finder->search.model->stacks->paths.items;
	finder->functions.count = 0;
	for (; path; path = paths[path].parent)
		vec_push(&finder->functions, paths[path].function);
	size_t count = finder->functions.count;
	bool first = true;
	for (size_t i = 0; i < count; i++) {
		uint32_t function = finder->functions.items[level_is_outwards(level) ? i : count - 1 - i];
		if (first && level_is_anchored(level) && function != level->function)
			continue;
		vec_push(&finder->steps, level_step(level, function, EXCHANGE(first, false)));
		if (function_matches(&finder->search, function))
			return true;
	}
	if (first)
		vec_push(&finder->steps, (struct step){STEP_END, level->column});
	return false;
}

static struct steps spell_way(struct finder *finder, const struct grouping *grouping, uint32_t slot,
                              struct arena *arena)
{
	finder->steps.count = 0;
	VEC_FOR(level, &finder->layout->levels) {
		int64_t value = grouping_key(grouping, slot, level->column);
		enum column_type type = rows_type(grouping->rows, level->column);
		if (type != TYPE_STACK)
			vec_push(&finder->steps, (struct step){STEP_VALUE, level->column, value});
		if (type == TYPE_STACK ? spell_frames(finder, level, MAX(value, 0))
		                       : search_matches(&finder->search, type, value))
			break;
	}
	size_t size_bytes = finder->steps.count * sizeof(struct step);
	return (struct steps){memcpy(arena_alloc(arena, size_bytes), finder->steps.items, size_bytes),
	                      finder->steps.count};
}

struct scales {
	const struct summary *summary;
	struct aggregate weight;
};

static int64_t get_weight(const void *context, unsigned source, uint32_t slot)
{
	(void)source;
	const struct scales *scales = context;
	return summary_raw(scales->summary, &scales->weight, slot);
}

bool find_rows(const struct layout *layout, const struct rows *rows, const char *text, size_t limit,
               struct found *found, struct error *err)
{
	SCOPED(finder) struct finder finder = {layout};
	search_init(&finder.search, rows->model, text);
	VEC_FOR(level, &layout->levels)
		if (rows_type(rows, level->column) == TYPE_STACK)
			finder.ways[level->column] = trace_ways(&finder.search, level);
	SCOPED(grouping) struct grouping grouping = {rows};
	if (!group_by_match(&finder, &grouping, err))
		return false;

	struct aggregate weight = layout_weight(layout);
	SCOPED(summary) struct summary *summary = summary_create(&grouping, &weight, 1);
	struct order order = {rows->model, &(struct sort_key){TYPE_COUNT, true}, 1, get_weight,
	                      &(struct scales){summary, weight}};
	SCOPED(mem) uint32_t *slots = order_identity(grouping.slot_count);
	uint32_t count = order_sort(&order, slots + 1, grouping.slot_count - 1, limit);
	found->more = count < grouping.slot_count - 1;
	for (uint32_t i = 1; i <= count; i++)
		vec_push(&found->rows, spell_way(&finder, &grouping, slots[i], &found->arena));
	return true;
}

void found_cleanup(struct found *found)
{
	vec_free(&found->rows);
	arena_cleanup(&found->arena);
}
