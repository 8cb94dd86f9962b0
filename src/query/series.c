#include "query/series.h"

#include "base/bulk.h"
#include "query/order.h"

enum {
	ROWS_PER_CELL = 48,
	FEWEST_CELLS = 1 << 12,
	MOST_CELLS = 1 << 18,
	SPARE_CELLS = 1 << 20, // for short-lived groups, beyond what the longest MOST_SERIES tracks take
	TRACK_MARGIN = 3       // cells past a track's end, which its last rows spill into
};

// One group's cells, from `first` on. When it is finished, cell `i` of a sum holds the total before it. Totals wrap
// around, so that their differences are right.
struct track {
	uint32_t slot, first, count;
	uint64_t weight;
	uint64_t *cells;
	uint64_t *row_counts; // likewise, for an average
};

struct grid {
	struct buckets cells;
	VEC(struct track) tracks; // the heaviest first
	struct track all;         // of a sum; while it is filled, just the groups that have no track
	uint64_t *storage;
	size_t size_bytes;
};

struct series_index {
	struct timeline timeline;
	struct grid grid;
};

static void grid_cleanup(struct grid *grid)
{
	vec_free(&grid->tracks);
	free(grid->storage);
}

static bool is_sum(const struct timeline *timeline)
{
	return timeline->measure.kind <= AGGREGATE_SUM;
}

static bool is_extreme(const struct timeline *timeline)
{
	return timeline->measure.kind > AGGREGATE_AVERAGE;
}

// A row's part within the range, in nanoseconds from its start: from `from` up to `to`. False if it has none.
static inline bool cut_row(const struct timeline *timeline, const struct strip *strip, uint32_t row, struct range range,
                           uint64_t *from_out, uint64_t *to_out)
{
	int64_t start_ns = strip->starts[row];
	if (start_ns == MISSING)
		return false;
	int64_t from_ns = MAX(start_ns, range.from_ns),
	        to_ns = MIN(strip_last_ns(timeline, strip, row) + 1, range.to_ns);
	*from_out = from_ns - range.from_ns;
	*to_out = to_ns - range.from_ns;
	return from_ns < to_ns;
}

// What a row of a spread measure has between two times that are counted as cut_row does.
static inline uint64_t amount_between(const struct timeline *timeline, const struct strip *strip, uint32_t row,
                                      struct range range, uint64_t from, uint64_t to)
{
	int64_t start = strip->starts[row] - range.from_ns;
	return strip_amount(timeline, strip, row, (int64_t)from - start, (int64_t)to - start);
}

// What a group has within a grid.
struct survey {
	uint64_t weight;
	uint32_t before_first, end; // the first cell's complement, so that a zeroed survey is empty
};

static void survey_strip(const struct timeline *timeline, const struct strip *strip, struct buckets cells,
                         struct survey *surveys)
{
	struct range range = buckets_range(cells);
	bool summed = is_sum(timeline);
	for (uint32_t row = 0; row < strip->count; row++) {
		uint64_t from, to;
		if (!cut_row(timeline, strip, row, range, &from, &to))
			continue;
		struct survey *survey = &surveys[strip->slots[row]];
		if (timeline->spread)
			survey->weight += amount_between(timeline, strip, row, range, from, to);
		else
			survey->weight += summed ? (uint64_t)llabs(strip->values[row]) : 1;
		survey->before_first = MAX(survey->before_first, ~(uint32_t)(from >> cells.shift));
		survey->end = MAX(survey->end, (uint32_t)((to - 1) >> cells.shift) + 1);
	}
}

static int64_t get_weight(const void *surveys, unsigned source, uint32_t slot)
{
	(void)source;
	return MIN(((const struct survey *)surveys)[slot].weight, INT64_MAX);
}

// Gives tracks to the heaviest groups, and returns how many cells those take.
static size_t choose_tracks(const struct timeline *timeline, const struct survey *surveys, size_t most_tracks,
                            struct grid *grid)
{
	SCOPED(vec) VEC(uint32_t) slots = {0};
	for (uint32_t slot = 0; slot < timeline->groups.grouping.slot_count; slot++)
		if (surveys[slot].end)
			vec_push(&slots, slot);
	struct order order = {timeline->groups.rows.model, &(struct sort_key){TYPE_COUNT, true}, 1, get_weight,
	                      surveys};
	slots.count = order_sort(&order, slots.items, slots.count, most_tracks);

	size_t used = 0, budget = MOST_SERIES * (grid->cells.count + TRACK_MARGIN) +
	                          MIN(SPARE_CELLS, timeline->groups.rows.count);
	VEC_FOR(slot, &slots) {
		const struct survey *survey = &surveys[*slot];
		struct track track = {*slot, ~survey->before_first, survey->end - ~survey->before_first,
		                      survey->weight};
		if (used + track.count + TRACK_MARGIN > budget)
			continue;
		used += track.count + TRACK_MARGIN;
		vec_push(&grid->tracks, track);
	}
	return used;
}

// Returns, by slot, the track that takes its rows.
static struct track **lay_tracks(const struct timeline *timeline, size_t cell_count, struct grid *grid)
{
	grid->all = (struct track){.count = grid->cells.count};
	cell_count += grid->all.count + TRACK_MARGIN;
	bool counted = timeline->measure.kind == AGGREGATE_AVERAGE;
	grid->size_bytes = (cell_count << counted) * sizeof(uint64_t) + grid->tracks.count * sizeof(struct track);
	uint64_t *cells = grid->storage = bulk_array(cell_count << counted, sizeof(*cells));
	for (size_t i = 0; is_extreme(timeline) && i < cell_count; i++)
		cells[i] = MISSING;

	struct track **tracks = mem_zarray(timeline->groups.grouping.slot_count, sizeof(*tracks));
	for (size_t i = 0; i <= grid->tracks.count; i++) {
		struct track *track = i < grid->tracks.count ? &grid->tracks.items[i] : &grid->all;
		track->cells = cells;
		track->row_counts = counted ? cells + cell_count : NULL;
		cells += track->count + TRACK_MARGIN;
		if (track != &grid->all)
			tracks[track->slot] = track;
	}
	return tracks;
}

// Adding up twice turns this into the time, in each cell, from `at` on.
static inline void add_ramp(const struct track *track, unsigned shift, uint64_t at, int64_t sign)
{
	uint64_t *cell = &track->cells[(at >> shift) - track->first + 1], step = 1ULL << shift, into = at & (step - 1);
	cell[0] += sign * (step - into);
	cell[1] += sign * into;
}

// Likewise for an amount that is spread thinly from `from` up to `to`. The last cell takes what rounding leaves.
static void add_thinly(const struct track *track, unsigned shift, uint64_t from, uint64_t to, uint64_t amount)
{
	uint64_t first = from >> shift, last = (to - 1) >> shift;
	uint64_t head = part_within((int64_t)amount, (int64_t)(to - from), (int64_t)(((first + 1) << shift) - from));
	uint64_t each = last > first + 1 ? part_within((int64_t)amount, (int64_t)(to - from), 1LL << shift) : 0;
	uint64_t tail = amount - head - each * (last - first - 1);
	uint64_t *first_cell = &track->cells[first - track->first + 1], *last_cell = first_cell + (last - first);
	first_cell[0] += head;
	first_cell[1] += each - head;
	last_cell[0] += tail - each;
	last_cell[1] -= tail;
}

static inline int64_t pick_extreme(enum aggregate_kind kind, int64_t old, int64_t value)
{
	return old == MISSING || (value != MISSING && (value > old) == (kind == AGGREGATE_MAX)) ? value : old;
}

static void fill_strip(const struct timeline *timeline, const struct strip *strip, struct track *const *tracks,
                       const struct grid *grid)
{
	struct range range = buckets_range(grid->cells);
	unsigned shift = grid->cells.shift;
	for (uint32_t row = 0; row < strip->count; row++) {
		uint64_t from, to;
		if (!cut_row(timeline, strip, row, range, &from, &to))
			continue;
		const struct track *track = tracks[strip->slots[row]] ? tracks[strip->slots[row]] : &grid->all;
		size_t cell = (from >> shift) - track->first;
		if (timeline->whole && strip->parts[row] != strip->values[row]) {
			add_thinly(track, shift, from, to, amount_between(timeline, strip, row, range, from, to));
		} else if (timeline->spread) {
			add_ramp(track, shift, from, 1);
			add_ramp(track, shift, to, -1);
		} else if (is_extreme(timeline)) {
			track->cells[cell] =
			        pick_extreme(timeline->measure.kind, track->cells[cell], strip->values[row]);
		} else {
			track->cells[cell + 1] += strip->values[row];
			if (track->row_counts)
				track->row_counts[cell + 1]++;
		}
	}
}

static void accumulate(uint64_t *cells, uint32_t count)
{
	for (uint32_t i = 0; cells && i < count; i++)
		cells[i + 1] += cells[i];
}

static void finish_track(const struct timeline *timeline, const struct track *track)
{
	for (int pass = 0; !is_extreme(timeline) && pass <= timeline->spread; pass++)
		accumulate(track->cells, track->count);
	accumulate(track->row_counts, track->count);
}

static void fill_grid(const struct timeline *timeline, const struct survey *surveys, size_t most_tracks,
                      struct grid *grid)
{
	size_t cell_count = choose_tracks(timeline, surveys, most_tracks, grid);
	SCOPED(mem) struct track **tracks = lay_tracks(timeline, cell_count, grid);
	struct strip strip;
	for (uint32_t index = 0; timeline_next(timeline, buckets_range(grid->cells), &index, &strip);)
		fill_strip(timeline, &strip, tracks, grid);
	VEC_FOR(track, &grid->tracks) {
		for (uint32_t i = 0; is_sum(timeline) && i < track->count + TRACK_MARGIN; i++)
			grid->all.cells[track->first + i] += track->cells[i];
		finish_track(timeline, track);
	}
	finish_track(timeline, &grid->all);
}

static bool parse_measure(const struct table_decl *decl, const char *text, struct aggregate *measure_out,
                          struct error *err)
{
	SCOPED(vec) struct terms terms = {0};
	if (!terms_parse(decl, text, &terms, err))
		return false;
	if (terms.count == 1 && terms.items->aggregate.kind < AGGREGATE_MIN &&
	    aggregate_type(decl, &terms.items->aggregate) == TYPE_REAL)
		return fail_usage(err, "cannot add up fractions in a graph: draw %.100s as a scatter plot", text);
	if (terms.count != 1 || terms.items->aggregate.kind > AGGREGATE_MAX)
		return fail_usage(err, "cannot graph '%.100s': choose count, or the sum, avg, min or max of a column",
		                  text);
	*measure_out = terms.items->aggregate;
	return true;
}

bool series_index_create(const struct rows *rows, const char *group, const char *measure,
                         struct series_index **index_out, struct error *err)
{
	SCOPED(series_index) struct series_index *index = mem_zalloc(sizeof(*index));
	struct timeline *timeline = &index->timeline;
	struct aggregate aggregate;
	if (!parse_measure(rows->table->decl, measure, &aggregate, err) ||
	    !timeline_init(timeline, rows, group, aggregate, err))
		return false;
	index->grid.cells = buckets_over(model_bounds(rows->model),
	                                 MIN(MAX(rows->count / ROWS_PER_CELL, FEWEST_CELLS), MOST_CELLS));

	SCOPED(mem) struct survey *surveys = bulk_array(timeline->groups.grouping.slot_count, sizeof(*surveys));
	struct strip strip;
	for (uint32_t i = 0; i < timeline->strip_count; i++) {
		timeline_read(timeline, i, &strip);
		timeline_note(timeline, &strip);
		survey_strip(timeline, &strip, index->grid.cells, surveys);
	}
	fill_grid(timeline, surveys, 0, &index->grid);
	*index_out = MOVE(index);
	return true;
}

void series_index_free(struct series_index *index)
{
	timeline_cleanup(&index->timeline);
	grid_cleanup(&index->grid);
	free(index);
}

size_t series_index_size_bytes(const struct series_index *index)
{
	return index->grid.size_bytes + groups_size_bytes(&index->timeline.groups) +
	       index->timeline.strip_count * sizeof(struct zone);
}

const struct timeline *series_index_timeline(const struct series_index *index)
{
	return &index->timeline;
}

// The track's cell at which a bucket starts, or its nearer end.
static inline size_t cell_at(const struct grid *grid, const struct track *track, struct buckets buckets,
                             uint32_t bucket)
{
	int64_t cell =
	        ((buckets.first + bucket) << (buckets.shift - grid->cells.shift)) - grid->cells.first - track->first;
	return MIN(MAX(cell, 0), track->count);
}

static int64_t read_cells(const struct timeline *timeline, const struct track *track, size_t from, size_t to)
{
	int64_t value = MISSING;
	if (is_extreme(timeline)) {
		for (size_t cell = from; cell < to; cell++)
			value = pick_extreme(timeline->measure.kind, value, (int64_t)track->cells[cell]);
		return value;
	}
	value = (int64_t)(track->cells[to] - track->cells[from]);
	if (!track->row_counts)
		return value;
	int64_t row_count = (int64_t)(track->row_counts[to] - track->row_counts[from]);
	return row_count ? value / row_count : MISSING;
}

static void read_track(const struct timeline *timeline, const struct grid *grid, const struct track *track,
                       struct buckets buckets, int64_t *values_out)
{
	for (uint32_t bucket = 0; bucket < buckets.count; bucket++)
		values_out[bucket] = read_cells(timeline, track, cell_at(grid, track, buckets, bucket),
		                                cell_at(grid, track, buckets, bucket + 1));
}

static uint64_t weigh_track(const struct timeline *timeline, const struct grid *grid, const struct track *track,
                            struct buckets buckets)
{
	size_t from = cell_at(grid, track, buckets, 0), to = cell_at(grid, track, buckets, buckets.count);
	if (!is_sum(timeline))
		return from < to ? track->weight : 0;
	uint64_t sum = track->cells[to] - track->cells[from];
	return MIN(sum, -sum);
}

struct contender {
	uint64_t weight;
	struct track track;
};

// Keeps the heaviest tracks so far in order, by insertion. Returns how many.
static uint32_t choose_series(const struct timeline *timeline, const struct grid *grid, struct buckets buckets,
                              uint32_t most_series, struct contender *chosen)
{
	uint32_t count = 0;
	VEC_FOR(track, &grid->tracks) {
		if (count == most_series && track->weight <= chosen[count - 1].weight)
			break;
		uint64_t weight = weigh_track(timeline, grid, track, buckets);
		if (!weight)
			continue;
		uint32_t at = count;
		for (; at && chosen[at - 1].weight < weight; at--)
			chosen[at] = chosen[at - 1];
		chosen[at] = (struct contender){weight, *track};
		if (count < most_series)
			count++;
	}
	return count;
}

static void read_other(const struct timeline *timeline, const struct grid *grid, struct buckets buckets,
                       struct series_set *set)
{
	SCOPED(mem) uint64_t *other = mem_zarray(buckets.count, sizeof(*other));
	read_track(timeline, grid, &grid->all, buckets, (int64_t *)other);
	bool any = false;
	for (uint32_t bucket = 0; bucket < buckets.count; bucket++) {
		for (uint32_t series = 0; series < set->count; series++)
			other[bucket] -= set->values[series * buckets.count + bucket];
		any |= other[bucket] != 0;
	}
	set->other = any ? (int64_t *)MOVE(other) : NULL;
}

void series_read(const struct series_index *index, struct buckets buckets, uint32_t most_series,
                 struct series_set *set_out)
{
	const struct timeline *timeline = &index->timeline;
	const struct grid *grid = &index->grid;
	most_series = MIN(MAX(most_series, 1), MOST_SERIES);
	SCOPED(grid) struct grid finer = {buckets};
	if (buckets.shift < grid->cells.shift) {
		SCOPED(mem) struct survey *surveys = mem_zarray(timeline->groups.grouping.slot_count, sizeof(*surveys));
		struct strip strip;
		for (uint32_t i = 0; timeline_next(timeline, buckets_range(buckets), &i, &strip);)
			survey_strip(timeline, &strip, buckets, surveys);
		fill_grid(timeline, surveys, most_series, &finer);
		grid = &finer;
	}

	struct contender chosen[MOST_SERIES + 1] = {0};
	uint32_t count = choose_series(timeline, grid, buckets, most_series, chosen);
	*set_out = (struct series_set){count, .values = mem_zarray(count * buckets.count, sizeof(int64_t))};
	for (uint32_t i = 0; i < count; i++) {
		set_out->slots[i] = chosen[i].track.slot;
		read_track(timeline, grid, &chosen[i].track, buckets, set_out->values + i * buckets.count);
	}
	if (is_sum(timeline))
		read_other(timeline, grid, buckets, set_out);
}

void series_set_cleanup(struct series_set *set)
{
	free(set->values);
	free(set->other);
}
