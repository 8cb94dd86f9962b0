#include "query/narrow.h"

#include "base/bulk.h"
#include "base/cancel.h"
#include "base/idmap.h"
#include "base/parse.h"
#include "model/stacks.h"

// Keeps the rows for which `verdict`, an expression of `value`, holds.
#define KEEP_IF(rows, column, verdict) \
	do { \
		uint32_t *kept = bulk_array((rows)->count, sizeof(*kept)), kept_count = 0; \
		for (uint32_t first = 0; first < (rows)->count; first += BLOCK_ROWS) { \
			uint32_t count = MIN(BLOCK_ROWS, (rows)->count - first); \
			int64_t values[BLOCK_ROWS]; \
			rows_read(rows, column, first, count, values); \
			for (uint32_t i = 0; i < count; i++) { \
				int64_t value = values[i]; \
				kept[kept_count] = first + i; \
				kept_count += (verdict); \
			} \
		} \
		rows_keep(rows, kept, kept_count); \
	} while (0)

// Keeps the rows whose mark, by the table's row, is `wanted`.
static void keep_marked(struct rows *rows, const bool *marks, bool wanted)
{
	uint32_t *kept = bulk_array(rows->count, sizeof(*kept)), kept_count = 0;
	for (uint32_t position = 0; position < rows->count; position++) {
		kept[kept_count] = position;
		kept_count += marks[rows_id(rows, position)] == wanted;
	}
	rows_keep(rows, kept, kept_count);
}

static void mark_event(const struct rows *rows, struct step event, bool *marks)
{
	if ((uint64_t)event.value < rows->table->row_count)
		marks[event.value] = true;
}

static void keep_value(struct rows *rows, struct step step)
{
	KEEP_IF(rows, step.column, value == step.value);
}

// Returns how many of the steps, which start with a frame or an end, it has used.
static size_t keep_frames(struct rows *rows, struct steps steps)
{
	unsigned column = steps.items[0].column;
	struct steps frames = {steps.items};
	while (frames.count < steps.count && step_is_frame(steps.items[frames.count]) &&
	       steps.items[frames.count].column == column)
		frames.count++;
	bool ends = frames.count < steps.count;
	SCOPED(mem) uint32_t *next = frames_follow(rows->model, frames, false);
	uint32_t most = ends ? 0 : FRAME_ELSEWHERE - 1;
	KEEP_IF(rows, column, next[MAX(value, 0)] <= most);
	return frames.count +
	       (ends && steps.items[frames.count].kind == STEP_END && steps.items[frames.count].column == column);
}

void narrow_to(struct rows *rows, struct steps row)
{
	for (size_t at = 0; at < row.count && rows->count;) {
		struct step step = row.items[at];
		if (step.kind == STEP_EVENT) {
			SCOPED(mem) bool *marks = mem_zarray(rows->table->row_count, sizeof(*marks));
			mark_event(rows, step, marks);
			keep_marked(rows, marks, true);
			return;
		}
		if (step.kind == STEP_VALUE)
			keep_value(rows, row.items[at++]);
		else
			at += keep_frames(rows, (struct steps){row.items + at, row.count - at});
	}
}

static bool are_sibling_groups(struct steps a, struct steps b)
{
	if (!a.count || a.count != b.count)
		return false;
	size_t last = a.count - 1;
	for (size_t i = 0; i < last; i++)
		if (!step_equal(a.items[i], b.items[i]))
			return false;
	return a.items[last].kind == STEP_VALUE && b.items[last].kind == STEP_VALUE &&
	       a.items[last].column == b.items[last].column;
}

// One pass serves them all, so choosing a thousand rows costs no more than choosing two.
static void keep_sibling_groups(struct rows *rows, const struct steps *groups, size_t group_count)
{
	size_t last = groups->count - 1, before = steps_before_frames((struct steps){groups->items, last});
	narrow_to(rows, (struct steps){groups->items, before});
	if (before < last)
		keep_frames(rows, (struct steps){groups->items + before, groups->count - before});
	SCOPED(idmap) struct idmap wanted = {0};
	for (size_t i = 0; i < group_count; i++)
		*idmap_slot(&wanted, groups[i].items[last].value) = 1;
	KEEP_IF(rows, groups->items[last].column, idmap_get(&wanted, value));
}

bool narrow_to_any(struct rows *rows, const struct steps *tree_rows, size_t count, bool keep, struct error *err)
{
	if (keep && count == 1) {
		narrow_to(rows, tree_rows[0]);
		return true;
	}
	SCOPED(mem) bool *marks = bulk_array(rows->table->row_count, sizeof(*marks));
	for (const struct steps *row = tree_rows; row < tree_rows + count; row++) {
		if (row->count && row->items[row->count - 1].kind == STEP_EVENT) {
			mark_event(rows, row->items[row->count - 1], marks);
			continue;
		}
		if (!cancel_check(err))
			return false;
		SCOPED(rows) struct rows under = rows_copy(rows);
		const struct steps *first = row;
		while (row + 1 < tree_rows + count && are_sibling_groups(*first, row[1]))
			row++;
		if (row == first)
			narrow_to(&under, *row);
		else
			keep_sibling_groups(&under, first, row - first + 1);
		for (uint32_t position = 0; position < under.count; position++)
			marks[rows_id(&under, position)] = true;
	}
	keep_marked(rows, marks, keep);
	return true;
}

void search_init(struct search *search, const struct model *model, const char *text)
{
	char *end;
	int64_t number = (int64_t)strtoull(text, &end, starts_with_any_case(text, "0x") ? 16 : 10);
	const struct stacks *stacks = model->stacks;
	*search =
	        (struct search){model, mem_zarray(model->strings.all.count + 1, sizeof(bool)),
	                        mem_zarray(stacks->paths.count, sizeof(bool)), end > text && !*end ? number : MISSING};
	for (size_t id = 1; id <= model->strings.all.count; id++)
		search->in_texts[id] = strcasestr(model_text(model, id).text, text);
	for (size_t id = 1; id < stacks->paths.count; id++) {
		const struct path *path = &stacks->paths.items[id];
		search->in_paths[id] = search->in_paths[path->parent] ||
		                       search->in_texts[stacks->functions.items[path->function].label];
	}
}

void search_cleanup(struct search *search)
{
	free(search->in_texts);
	free(search->in_paths);
}

void narrow_to_matches(struct rows *rows, const struct search *search, uint64_t columns)
{
	SCOPED(mem) bool *marks = bulk_array(rows->table->row_count, sizeof(*marks));
	for (; columns; columns &= columns - 1) {
		unsigned column = __builtin_ctzll(columns);
		enum column_type type = rows_type(rows, column);
		if (type <= TYPE_ADDRESS && search->number == MISSING)
			continue;
		SCOPED(rows) struct rows found = rows_copy(rows);
		KEEP_IF(&found, column, search_matches(search, type, value));
		for (uint32_t position = 0; position < found.count; position++)
			marks[rows_id(&found, position)] = true;
	}
	keep_marked(rows, marks, true);
}
