#include "query/branch.h"

#include "base/bulk.h"
#include "base/cancel.h"
#include "model/stacks.h"
#include "query/order.h"

// The first slots of a level of frames. Each later one is a function.
enum {
	SLOT_ELSEWHERE,
	SLOT_END,
	SLOT_FIRST_FUNCTION
};

struct step level_step(const struct level *level, uint32_t function, bool first)
{
	if (first && level_is_anchored(level))
		return (struct step){level_is_outwards(level) ? STEP_CALLERS_OF : STEP_CALLEES_OF, level->column,
		                     function};
	return (struct step){level_is_outwards(level) ? STEP_CALLER : STEP_CALLEE, level->column, function};
}

static const struct level *find_level(const struct layout *layout, unsigned column)
{
	VEC_FOR(level, &layout->levels)
		if (level->column == column)
			return level;
	return NULL;
}

bool layout_add_level(struct layout *layout, struct level level, struct error *err)
{
	if (find_level(layout, level.column))
		return fail_usage(err, "cannot group by %s twice", layout->decl->columns[level.column].name);
	vec_push(&layout->levels, level);
	return true;
}

bool layout_set_terms(struct layout *layout, const char *show, const char *sort, struct error *err)
{
	return terms_parse(layout->decl, show, &layout->shown, err) &&
	       terms_parse_sort(layout->decl, sort, &layout->shown, &layout->sorted, err);
}

void layout_cleanup(struct layout *layout)
{
	vec_free(&layout->levels);
	vec_free(&layout->shown);
	vec_free(&layout->sorted);
}

struct aggregate layout_weight(const struct layout *layout)
{
	if (layout->sorted.count && layout->sorted.items->aggregate.kind <= AGGREGATE_SUM)
		return layout->sorted.items->aggregate;
	VEC_FOR(term, &layout->shown)
		if (term->aggregate.kind == AGGREGATE_SUM)
			return term->aggregate;
	return (struct aggregate){AGGREGATE_ROWS};
}

// A branch of groups or frames, as it is made.
struct sprout {
	const struct layout *layout;
	const struct level *level;
	struct grouping grouping;
	struct summary *summary;
	VEC(uint32_t) functions;          // by slot, if the children are frames
	VEC(struct aggregate) aggregates; // the shown ones, the weight, and those to sort by
	VEC(uint32_t) slots;
};

static void sprout_cleanup(struct sprout *sprout)
{
	summary_cleanup(&sprout->summary);
	grouping_cleanup(&sprout->grouping);
	vec_free(&sprout->functions);
	vec_free(&sprout->aggregates);
	vec_free(&sprout->slots);
}

// Events that are not under the frames get a slot too, which is cheaper than taking them out.
static void group_by_next_frame(struct sprout *sprout, const struct rows *rows, struct steps frames)
{
	const struct level *level = sprout->level;
	struct step anchor = level_step(level, level->function, true);
	bool at_anchor = !frames.count && level_is_anchored(level);
	SCOPED(mem)
	uint32_t *next =
	        frames_follow(rows->model, at_anchor ? (struct steps){&anchor, 1} : frames, level_is_outwards(level));

	const struct column *column = &rows->table->columns[level->column];
	uint32_t *steps = bulk_array(column->store->code_count, sizeof(*steps));
	SCOPED(mem) uint32_t *slots = mem_zarray(rows->model->stacks->functions.count, sizeof(*slots));
	slots[0] = SLOT_END;
	vec_extend_to(&sprout->functions, SLOT_FIRST_FUNCTION);
	for (uint32_t cell = 0; cell < column->store->code_count; cell++) {
		uint32_t function = next[MAX(column->values[cell], 0)];
		if (function == FRAME_ELSEWHERE)
			continue;
		function = at_anchor ? level->function : function;
		if (!slots[function]) {
			slots[function] = sprout->functions.count;
			vec_push(&sprout->functions, function);
		}
		steps[cell] = slots[function];
	}
	sprout->grouping = (struct grouping){rows, sprout->functions.count, {{column->store, steps}}, 1};
}

static void summarise(struct sprout *sprout)
{
	const struct layout *layout = sprout->layout;
	VEC_FOR(term, &layout->shown)
		vec_push(&sprout->aggregates, term->aggregate);
	vec_push(&sprout->aggregates, layout_weight(layout));
	VEC_FOR(term, &layout->sorted)
		vec_push(&sprout->aggregates, term->aggregate);
	sprout->summary = summary_create(&sprout->grouping, sprout->aggregates.items, sprout->aggregates.count);
	for (uint32_t slot = sprout->functions.count ? SLOT_END : 0; slot < sprout->grouping.slot_count; slot++)
		if (summary_rows(sprout->summary, slot))
			vec_push(&sprout->slots, slot);
}

#define SOURCE_KEY UINT32_MAX

static int64_t get_sorted(const void *context, unsigned source, uint32_t slot)
{
	const struct sprout *sprout = context;
	if (source != SOURCE_KEY)
		return summary_raw(sprout->summary, &sprout->aggregates.items[source], slot);
	if (!sprout->functions.count)
		return grouping_key(&sprout->grouping, slot, sprout->level->column);
	const struct function *functions = sprout->grouping.rows->model->stacks->functions.items;
	return slot == SLOT_END ? MISSING : (int64_t)functions[sprout->functions.items[slot]].label;
}

// Sorting by a group column orders its own level, and leaves the others heaviest first.
static void sort_slots(struct sprout *sprout)
{
	const struct layout *layout = sprout->layout;
	enum column_type type = sprout->functions.count ? TYPE_TEXT : layout->decl->columns[sprout->level->column].type;
	SCOPED(vec) VEC(struct sort_key) keys = {0};
	for (size_t i = 0; i < layout->sorted.count; i++) {
		const struct term *term = &layout->sorted.items[i];
		const struct level *level = term->bare ? find_level(layout, term->aggregate.column) : NULL;
		if (level == sprout->level)
			vec_push(&keys, (struct sort_key){type, term->descending, SOURCE_KEY});
		else if (!level)
			vec_push(&keys, (struct sort_key){aggregate_type(layout->decl, &term->aggregate),
			                                  term->descending, layout->shown.count + 1 + i});
	}
	if (!keys.count)
		vec_push(&keys, (struct sort_key){TYPE_COUNT, true, layout->shown.count});
	vec_push(&keys, (struct sort_key){type, false, SOURCE_KEY});
	order_sort(&(struct order){sprout->grouping.rows->model, keys.items, keys.count, get_sorted, sprout},
	           sprout->slots.items, sprout->slots.count, 0);
}

static struct step slot_step(const struct sprout *sprout, uint32_t slot, bool first_frame)
{
	unsigned column = sprout->level->column;
	if (!sprout->functions.count)
		return (struct step){STEP_VALUE, column, grouping_key(&sprout->grouping, slot, column)};
	if (slot == SLOT_END)
		return (struct step){STEP_END, column};
	return level_step(sprout->level, sprout->functions.items[slot], first_frame);
}

static void read_values(const struct sprout *sprout, uint32_t slot, struct value *values_out)
{
	for (size_t term = 0; term < sprout->layout->shown.count; term++)
		values_out[term] = summary_value(sprout->summary, &sprout->aggregates.items[term], slot);
}

static void harvest(struct sprout *sprout, bool first_frame, struct branch *branch)
{
	sort_slots(sprout);
	size_t width = sprout->layout->shown.count;
	branch->count = sprout->slots.count;
	branch->children = bulk_array(branch->count, sizeof(*branch->children));
	branch->values = bulk_array(branch->count * width, sizeof(*branch->values));
	int64_t most = MISSING;
	for (uint32_t i = 0; i < branch->count; i++) {
		uint32_t slot = sprout->slots.items[i];
		branch->children[i] =
		        (struct child){slot_step(sprout, slot, first_frame), summary_rows(sprout->summary, slot)};
		read_values(sprout, slot, branch->values + i * width);
		int64_t weight = get_sorted(sprout, width, slot);
		if (weight > most) {
			most = weight;
			branch->heaviest = i;
		}
	}
}

static bool list_events(const struct layout *layout, const struct rows *rows, struct branch *branch, struct error *err)
{
	SCOPED(vec) struct terms terms = {0};
	VEC_FOR(term, &layout->sorted)
		if (term->aggregate.kind != AGGREGATE_ROWS && !find_level(layout, term->aggregate.column))
			vec_push(&terms, *term);
	if (!terms.count && !terms_parse(layout->decl, layout->decl->view.sort, &terms, err))
		return false;
	SCOPED(vec) VEC(struct sort_key) keys = {0};
	VEC_FOR(term, &terms)
		vec_push(&keys, (struct sort_key){rows_type(rows, term->aggregate.column), term->descending,
		                                  term->aggregate.column});
	uint32_t *positions = order_identity(rows->count);
	order_sort(&(struct order){rows->model, keys.items, keys.count, order_get_row, rows}, positions, rows->count,
	           0);
	branch->events = rows_copy(rows);
	rows_keep(&branch->events, positions, rows->count);
	branch->count = rows->count;
	return true;
}

static bool grow(const struct layout *layout, const struct rows *rows, struct steps frames, struct branch *branch,
                 struct error *err)
{
	if (!cancel_check(err))
		return false;
	if (branch->level == layout->levels.count)
		return list_events(layout, rows, branch, err);
	SCOPED(sprout) struct sprout sprout = {layout, &layout->levels.items[branch->level]};
	if (rows_type(rows, sprout.level->column) == TYPE_STACK)
		group_by_next_frame(&sprout, rows, frames);
	else
		grouping_init(&sprout.grouping, rows, column_bit(sprout.level->column));
	summarise(&sprout);
	if (!cancel_check(err))
		return false;
	// Right below the function whose callees were asked for, its events would pass for them.
	bool at_top = frames.count <= (sprout.level->shape == TREE_CALLEES);
	if (at_top || sprout.slots.count != 1 || sprout.slots.items[0] != SLOT_END) {
		harvest(&sprout, !frames.count, branch);
		return true;
	}
	// A frame with no callees goes straight on to the next level.
	SCOPED(rows) struct rows under = rows_copy(rows);
	narrow_to(&under, frames);
	branch->level++;
	return grow(layout, &under, (struct steps){0}, branch, err);
}

static struct value *total_up(const struct layout *layout, const struct rows *rows)
{
	SCOPED(sprout) struct sprout sprout = {layout};
	grouping_init(&sprout.grouping, rows, 0);
	summarise(&sprout);
	struct value *totals = mem_zarray(layout->shown.count, sizeof(*totals));
	read_values(&sprout, 0, totals);
	return totals;
}

// The level of a row's children, unless it is a frame without callees. False if the layout has no such row.
static bool find_depth(const struct layout *layout, struct steps row, unsigned *level_out)
{
	*level_out = 0;
	for (size_t i = 0; i < row.count; i++) {
		struct step step = row.items[i];
		if (i && step_is_frame(row.items[i - 1]) && step.column != row.items[i - 1].column)
			++*level_out;
		if (step.kind == STEP_EVENT || *level_out >= layout->levels.count ||
		    step.column != layout->levels.items[*level_out].column ||
		    (step.kind == STEP_VALUE) == (layout->decl->columns[step.column].type == TYPE_STACK))
			return false;
		*level_out += !step_is_frame(step);
	}
	return true;
}

bool branch_open(const struct layout *layout, const struct rows *rows, struct steps row, struct branch **branch_out,
                 struct error *err)
{
	SCOPED(branch) struct branch *branch = mem_zalloc(sizeof(*branch));
	size_t before = steps_before_frames(row);
	if (find_depth(layout, row, &branch->level) &&
	    !grow(layout, rows, (struct steps){row.items + before, row.count - before}, branch, err))
		return false;
	branch->totals = row.count ? NULL : total_up(layout, rows);
	*branch_out = MOVE(branch);
	return true;
}

void branch_free(struct branch *branch)
{
	free(branch->children);
	free(branch->values);
	rows_cleanup(&branch->events);
	free(branch->totals);
	free(branch);
}

size_t branch_size_bytes(const struct layout *layout, const struct branch *branch)
{
	size_t child_bytes = sizeof(struct child) + layout->shown.count * sizeof(struct value);
	return branch->count * (branch->children ? child_bytes : sizeof(uint32_t));
}

struct child branch_child(const struct branch *branch, uint32_t index)
{
	if (branch->children)
		return branch->children[index];
	return (struct child){{STEP_EVENT, 0, rows_id(&branch->events, index)}, 1};
}

struct value branch_value(const struct layout *layout, const struct branch *branch, uint32_t index, size_t term)
{
	if (branch->children)
		return branch->values[index * layout->shown.count + term];
	const struct aggregate *aggregate = &layout->shown.items[term].aggregate;
	if (aggregate->kind == AGGREGATE_ROWS)
		return value_integer(1);
	const struct rows *events = &branch->events;
	int64_t raw = rows_get(events, aggregate->column, index);
	if (aggregate->kind == AGGREGATE_COUNT || aggregate->kind == AGGREGATE_DISTINCT)
		return value_integer(raw != MISSING);
	return value_of(events->model, rows_type(events, aggregate->column), raw);
}

uint32_t branch_find(const struct branch *branch, struct step step)
{
	uint32_t index = 0;
	while (index < branch->count && !step_equal(branch_child(branch, index).step, step))
		index++;
	return index;
}
