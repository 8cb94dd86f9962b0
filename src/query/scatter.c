#include "query/scatter.h"

#include "query/order.h"

enum {
	MOST_READ_STRIPS = 1024,
	CELLS_PER_TICK = 12,
	OUTLINE_STRIDE = 64 // between the rows that are kept besides a strip's extremes
};

static struct point point_at(const struct timeline *timeline, const struct strip *strip, uint32_t row)
{
	return (struct point){strip->starts[row], strip->values[row],
	                      rows_id(&timeline->groups.rows, strip->first + row), strip->slots[row]};
}

static void outline_strip(struct scatter_index *index, const struct strip *strip, uint32_t *row_counts)
{
	int low = -1, high = -1;
	for (int row = 0; row < (int)strip->count; row++) {
		if (strip->starts[row] == MISSING)
			continue;
		row_counts[strip->slots[row]]++;
		low = low < 0 || strip->values[row] < strip->values[low] ? row : low;
		high = high < 0 || strip->values[row] > strip->values[high] ? row : high;
		if (row % OUTLINE_STRIDE == 0)
			vec_push(&index->outline, point_at(&index->timeline, strip, row));
	}
	if (low < 0)
		return;
	vec_push(&index->outline, point_at(&index->timeline, strip, low));
	vec_push(&index->outline, point_at(&index->timeline, strip, high));
}

static void note_unplaced(struct scatter_index *index, const struct strip *strip)
{
	const struct rows *rows = &index->timeline.groups.rows;
	for (uint32_t row = 0; row < strip->count; row++) {
		if (strip->values[row] != MISSING)
			continue;
		struct point point = point_at(&index->timeline, strip, row);
		point.time_ns = rows_get(rows, table_time_column(rows->table->decl), strip->first + row);
		vec_push(&index->unplaced, point);
	}
}

static int find_within(const struct table_decl *decl, unsigned column)
{
	for (const struct graph_decl *graph = decl->graphs; graph < decl->graphs + decl->graph_count; graph++)
		if (graph->within && !strcmp(graph->measure, decl->columns[column].name))
			return column_decl_index(decl, graph->within);
	return -1;
}

static void choose_series(struct scatter_index *index, const uint32_t *row_counts)
{
	const struct groups *groups = &index->timeline.groups;
	SCOPED(mem) uint32_t *slots = order_identity(groups->grouping.slot_count);
	uint32_t count = order_by_counts(row_counts, slots, groups->grouping.slot_count, SCATTER_SERIES);
	for (uint32_t i = 0; i < count && row_counts[slots[i]]; i++)
		index->slots[index->series_count++] = slots[i];
}

bool scatter_index_create(const struct rows *rows, const char *group, const char *column,
                          struct scatter_index **index_out, struct error *err)
{
	SCOPED(scatter_index) struct scatter_index *index = mem_zalloc(sizeof(*index));
	struct timeline *timeline = &index->timeline;
	struct aggregate measure = {AGGREGATE_MAX};
	if (!column_decl_find(rows->table->decl, column, &measure.column, err))
		return false;
	if (!column_type_is_integer(rows_type(rows, measure.column)) && rows_type(rows, measure.column) != TYPE_REAL)
		return fail_usage(err, "cannot plot %.100s: it does not hold numbers", column);
	if (!timeline_init(timeline, rows, group, measure, err))
		return false;
	index->within = find_within(rows->table->decl, measure.column);
	SCOPED(mem) uint32_t *row_counts = mem_zarray(timeline->groups.grouping.slot_count, sizeof(*row_counts));
	struct strip strip;
	for (uint32_t i = 0; i < timeline->strip_count; i++) {
		timeline_read(timeline, i, &strip);
		timeline_note(timeline, &strip);
		outline_strip(index, &strip, row_counts);
		if (index->within >= 0)
			note_unplaced(index, &strip);
	}
	VEC_FOR(point, &index->outline)
		index->greatest = MAX(index->greatest, point->value);
	choose_series(index, row_counts);
	*index_out = MOVE(index);
	return true;
}

void scatter_index_free(struct scatter_index *index)
{
	timeline_cleanup(&index->timeline);
	vec_free(&index->outline);
	vec_free(&index->unplaced);
	free(index);
}

size_t scatter_index_size_bytes(const struct scatter_index *index)
{
	return groups_size_bytes(&index->timeline.groups) +
	       (index->outline.count + index->unplaced.count) * sizeof(struct point) +
	       index->timeline.strip_count * sizeof(struct zone);
}

static void gather(const struct scatter_index *index, struct range range, struct points *points)
{
	const struct timeline *timeline = &index->timeline;
	uint32_t strip_count = 0;
	for (uint32_t i = 0; i < timeline->strip_count; i++)
		strip_count += zone_touches(timeline->zones[i], range);
	if (strip_count > MOST_READ_STRIPS) {
		VEC_FOR(point, &index->outline)
			if (range_has(range, point->time_ns))
				vec_push(points, *point);
		return;
	}
	struct strip strip;
	for (uint32_t i = 0; timeline_next(timeline, range, &i, &strip);)
		for (uint32_t row = 0; row < strip.count; row++)
			if (range_has(range, strip.starts[row]))
				vec_push(points, point_at(timeline, &strip, row));
}

// The cell, of `count`, that a value from 0 to `most` falls in.
static size_t cell_of(uint64_t value, uint64_t most, uint32_t count)
{
	return MIN((size_t)((double)value * (count / ((double)most + 1))), count - 1);
}

static size_t column_of(const struct point *point, struct range range, uint32_t width)
{
	return cell_of(MAX(point->time_ns - range.from_ns, 0), range.to_ns - range.from_ns - 1, width);
}

// Keeps the first point in each cell, and all those without a value.
static void thin_out(struct points *points, struct range range, uint32_t width, uint32_t height)
{
	SCOPED(mem) bool *taken = mem_zarray((size_t)width * height, sizeof(*taken));
	size_t kept = 0;
	VEC_FOR(point, points) {
		size_t cell = column_of(point, range, width) * height + cell_of(point->level, PLACE_LEVELS - 1, height);
		if (point->value == MISSING || !EXCHANGE(taken[cell], true))
			points->items[kept++] = *point;
	}
	points->count = kept;
}

static double number_of(const struct scatter_index *index, int64_t value)
{
	bool is_real = rows_type(&index->timeline.groups.rows, index->timeline.measure.column) == TYPE_REAL;
	return is_real ? real_from_raw(value) : (double)value;
}

static void set_levels(const struct scatter_index *index, struct points *points)
{
	if (!points->count)
		return;
	int64_t least = INT64_MAX, most = INT64_MIN;
	VEC_FOR(point, points) {
		least = MIN(least, point->value);
		most = MAX(most, point->value);
	}
	// Halves, so that no difference overflows.
	double bottom = number_of(index, least) / 2, extent = number_of(index, most) / 2 - bottom;
	VEC_FOR(point, points)
		point->level =
		        extent > 0 ? (number_of(index, point->value) / 2 - bottom) / extent * (PLACE_LEVELS - 1) : 0;
}

void scatter_read(const struct scatter_index *index, struct range range, uint32_t width, uint32_t height,
                  struct points *points)
{
	gather(index, range, points);
	set_levels(index, points);
	thin_out(points, range, width, height);
}

void scatter_read_lengths(const struct scatter_index *index, struct range range, uint32_t width, uint32_t height,
                          struct points *points)
{
	gather(index, (struct range){MAX(range.from_ns - index->greatest, 0), range.from_ns}, points);
	size_t kept = 0;
	VEC_FOR(point, points)
		if (point->value > range.from_ns - point->time_ns)
			points->items[kept++] = *point;
	points->count = kept;
	scatter_read(index, range, width, height, points);
}

void scatter_read_places(const struct scatter_index *index, struct range range, uint32_t width, uint32_t height,
                         struct points *points, struct place_axis *axis)
{
	const struct column *within = &index->timeline.groups.rows.table->columns[index->within];
	gather(index, range, points);
	VEC_FOR(point, points)
		point->band = column_get(within, point->event);
	// There can be millions of these too, and one is enough for each band in a column of the grid.
	SCOPED(idmap) struct idmap seen = {0};
	VEC_FOR(unplaced, &index->unplaced) {
		if (!range_has(range, unplaced->time_ns))
			continue;
		struct point point = *unplaced;
		point.band = column_get(within, point.event);
		if (!EXCHANGE(*idmap_slot(&seen, idmap_pair(point.band, column_of(&point, range, width))), 1))
			vec_push(points, point);
	}
	places_lay_out(points, height / CELLS_PER_TICK, axis);
	thin_out(points, range, width, height);
}
