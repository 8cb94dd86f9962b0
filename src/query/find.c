// Groups the matching events by all the levels at once, and walks each group from the root to its first match.
#include "query/find.h"

#include "base/cancel.h"
#include "model/stacks.h"
#include "query/order.h"

struct walk {
	const struct layout *layout;
	struct search search;
	VEC(struct step) steps;
	VEC(uint32_t) functions;
	VEC(int64_t) weights; // of the row that each string of the pool holds
};

static void walk_cleanup(struct walk *walk)
{
	search_cleanup(&walk->search);
	vec_free(&walk->steps);
	vec_free(&walk->functions);
	vec_free(&walk->weights);
}

enum outcome {
	GOES_ON,
	MATCHED,
	NOT_SHOWN
};

static enum outcome walk_frames(struct walk *walk, const struct level *level, uint32_t path)
{
	const struct stacks *stacks = walk->search.model->stacks;
	walk->functions.count = 0;
	for (; path; path = stacks->paths.items[path].parent)
		vec_push(&walk->functions, stacks->paths.items[path].function);
	bool outwards = level_step(level, 0, false).kind == STEP_CALLER;
	bool anchored = level_step(level, 0, true).kind != level_step(level, 0, false).kind, first = true;
	for (size_t i = 0; i < walk->functions.count; i++) {
		uint32_t function = walk->functions.items[outwards ? i : walk->functions.count - 1 - i];
		if (first && anchored && function != level->function)
			continue;
		vec_push(&walk->steps, level_step(level, function, EXCHANGE(first, false)));
		if (walk->search.in_texts[stacks->functions.items[function].label])
			return MATCHED;
	}
	if (first && anchored)
		return NOT_SHOWN;
	if (first)
		vec_push(&walk->steps, (struct step){STEP_END, level->column});
	return GOES_ON;
}

static bool walk_to_match(struct walk *walk, const struct grouping *grouping, uint32_t slot)
{
	walk->steps.count = 0;
	VEC_FOR(level, &walk->layout->levels) {
		int64_t value = grouping_key(grouping, slot, level->column);
		enum column_type type = rows_type(grouping->rows, level->column);
		enum outcome outcome = search_matches(&walk->search, type, value) ? MATCHED : GOES_ON;
		if (type == TYPE_STACK)
			outcome = walk_frames(walk, level, MAX(value, 0));
		else
			vec_push(&walk->steps, (struct step){STEP_VALUE, level->column, value});
		if (outcome != GOES_ON)
			return outcome == MATCHED;
	}
	return false;
}

static int64_t get_weight(const void *context, unsigned source, uint32_t index)
{
	(void)source;
	return ((const struct walk *)context)->weights.items[index];
}

static void keep_heaviest(const struct walk *walk, size_t limit, struct found *found)
{
	SCOPED(mem) uint32_t *ranked = order_identity(walk->weights.count);
	struct order order = {walk->search.model, &(struct sort_key){TYPE_COUNT, true}, 1, get_weight, walk};
	uint32_t count = order_sort(&order, ranked, walk->weights.count, limit);
	found->more = count < walk->weights.count;
	for (uint32_t i = 0; i < count; i++) {
		struct string bytes = found->pool.all.items[ranked[i]];
		struct step *steps = memcpy(arena_alloc(&found->pool.arena, bytes.length), bytes.text, bytes.length);
		vec_push(&found->rows, (struct steps){steps, bytes.length / sizeof(*steps)});
	}
}

bool find_rows(const struct layout *layout, const struct rows *rows, const char *text, size_t limit,
               struct found *found, struct error *err)
{
	SCOPED(walk) struct walk walk = {layout};
	search_init(&walk.search, rows->model, text);
	uint64_t columns = 0;
	VEC_FOR(level, &layout->levels)
		columns |= column_bit(level->column);
	SCOPED(rows) struct rows matching = rows_copy(rows);
	narrow_to_matches(&matching, &walk.search, columns);

	SCOPED(grouping) struct grouping grouping;
	grouping_init(&grouping, &matching, columns);
	struct aggregate weight = layout_weight(layout);
	SCOPED(summary) struct summary *summary = summary_create(&grouping, &weight, 1);
	for (uint32_t slot = 0; slot < grouping.slot_count; slot++) {
		if (slot % (16 * BLOCK_ROWS) == 0 && !cancel_check(err))
			return false;
		if (!summary_rows(summary, slot) || !walk_to_match(&walk, &grouping, slot))
			continue;
		uint32_t id = strings_intern(&found->pool, (const char *)walk.steps.items,
		                             walk.steps.count * sizeof(struct step));
		vec_extend_to(&walk.weights, id);
		int64_t *sum = &walk.weights.items[id - 1];
		*sum = add_saturating(*sum, MAX(summary_raw(summary, &weight, slot), 0));
	}
	keep_heaviest(&walk, limit, found);
	return true;
}

void found_cleanup(struct found *found)
{
	vec_free(&found->rows);
	strings_cleanup(&found->pool);
}
