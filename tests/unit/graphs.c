// The graphs' indexes against loops over every row.

#include "query/lane_view.h"
#include "query/scatter.h"
#include "query/series.h"
#include "support/answers.h"
#include "support/simulation.h"

enum {
	MOST_BUCKETS = 400
};

static int simulate(void **state)
{
	*state = simulation_open(&(struct simulation_options){.seed = 7,
	                                                      .event_count = 20000,
	                                                      .cpu_count = 3,
	                                                      .thread_count = 60,
	                                                      .change_one_in = 400,
	                                                      .lost = {5000000, 5500000},
	                                                      .sample_one_in = 6});
	return 0;
}

static int close_model(void **state)
{
	model_close(*state);
	return 0;
}

// From the whole trace and more down to a few nanoseconds.
static struct buckets draw_buckets(const struct model *model, uint64_t *random)
{
	int64_t length_ns = (2 * model->end_ns >> random_next(random) % 18) + 1;
	int64_t from_ns = (int64_t)(random_next(random) % model->end_ns) - length_ns / 2;
	struct range range = {MAX(from_ns, 0), from_ns + length_ns};
	uint32_t most = 1 + random_next(random) % MOST_BUCKETS;
	struct buckets buckets = buckets_over(range, most);
	assert_in_range(buckets.count, 1, most + 1);
	assert_true(buckets_range(buckets).from_ns <= range.from_ns && buckets_range(buckets).to_ns >= range.to_ns);
	return buckets;
}

static int64_t get(const struct rows *rows, const char *column, uint32_t row)
{
	return rows_get(rows, column_of(rows, column), row);
}

static int64_t overlap_ns(struct buckets buckets, uint32_t bucket, int64_t start_ns, int64_t end_ns)
{
	int64_t from_ns = (buckets.first + bucket) << buckets.shift, to_ns = from_ns + (1LL << buckets.shift);
	return MAX(MIN(end_ns, to_ns) - MAX(start_ns, from_ns), 0);
}

// Each row's stretch, from the meaning that docs/tables.md gives its columns.
static struct span stretch_of(const struct rows *rows, const char *duration, uint32_t row)
{
	bool is_wait = !strcmp(duration, "wait_ns");
	int64_t length_ns = get(rows, duration, row), time_ns = get(rows, is_wait ? "switch_out_ns" : "time_ns", row);
	if (length_ns == MISSING || time_ns == MISSING)
		return (struct span){0};
	int64_t start_ns = is_wait || !strcmp(duration, "run_ns") || !strcmp(duration, "on_cpu_ns")
	                           ? time_ns
	                           : time_ns - length_ns;
	return (struct span){start_ns, start_ns + length_ns, row};
}

struct subject {
	const char *table, *group, *measure, *column;
};

// What one row gives to a graph.
struct item {
	int64_t key, start_ns, end_ns, value;
};

static void add_item(enum aggregate_kind kind, struct buckets buckets, const struct item *item, int64_t *values,
                     int64_t *counts)
{
	int64_t first = (item->start_ns >> buckets.shift) - buckets.first;
	int64_t last = MIN((item->end_ns >> buckets.shift) - buckets.first, (int64_t)buckets.count - 1);
	for (int64_t i = MAX(first, 0); i <= last; i++) {
		if (kind == AGGREGATE_SUM)
			values[i] += overlap_ns(buckets, i, item->start_ns, item->end_ns);
		else if (kind == AGGREGATE_MAX || kind == AGGREGATE_MIN)
			values[i] = !counts[i] || (item->value > values[i]) == (kind == AGGREGATE_MAX) ? item->value
			                                                                               : values[i];
		else
			values[i] += item->value;
		counts[i]++;
	}
}

static void check_series(const struct series_index *index, const struct item *items, size_t count,
                         struct buckets buckets, uint32_t top)
{
	const struct timeline *timeline = series_index_timeline(index);
	enum aggregate_kind kind = timeline->measure.kind;
	SCOPED(series_set) struct series_set set;
	series_read(index, buckets, top, &set);
	assert_in_range(set.count, 0, top);
	int64_t keys[MOST_SERIES],
	        values[MOST_SERIES + 1][MOST_BUCKETS + 1] = {0}, counts[MOST_SERIES + 1][MOST_BUCKETS + 1] = {0};
	for (uint32_t i = 0; i < set.count; i++)
		keys[i] = groups_step(&timeline->groups, set.slots[i], 0).value;
	for (const struct item *item = items; item < items + count; item++) {
		uint32_t series = 0;
		while (series < set.count && keys[series] != item->key)
			series++;
		add_item(kind, buckets, item, values[series], counts[series]);
	}
	int64_t previous_total = INT64_MAX;
	for (uint32_t series = 0; series < set.count; series++) {
		int64_t total = 0;
		for (uint32_t i = 0; i < buckets.count; i++) {
			int64_t value = values[series][i], rows = counts[series][i];
			total += value;
			if (kind > AGGREGATE_SUM)
				value = !rows ? MISSING : kind == AGGREGATE_AVERAGE ? value / rows : value;
			assert_int_equal(set.values[series * buckets.count + i], value);
		}
		assert_true(kind > AGGREGATE_SUM || total <= EXCHANGE(previous_total, total));
	}
	for (uint32_t i = 0; kind <= AGGREGATE_SUM && i < buckets.count; i++)
		assert_int_equal(set.other ? set.other[i] : 0, values[set.count][i]);
	// With so few groups each has a track, so none may be left to the others.
	assert_true(!set.other || timeline->groups.grouping.slot_count > top);
}

static void series_equal_brute_force(void **state)
{
	static const struct subject subjects[] = {
	        {"switches", "thread_key", "sum(run_ns)", "run_ns"},
	        {"switches", "process", "wait_ns", "wait_ns"},
	        {"switches", "state", "sum(ready_ns)", "ready_ns"},
	        {"switches", "cpu", "count", "time_ns"},
	        {"switches", "wait_ns", "count(run_ns)", "run_ns"},
	        {"switches", "process", "max(run_ns)", "run_ns"},
	        {"switches", "cpu", "min(wait_ns)", "wait_ns"},
	        {"switches", "cpu", "avg(ready_ns)", "ready_ns"},
	        {"samples", "function", "sum(weight_ns)", "weight_ns"},
	};
	uint64_t random = 1;
	for (const struct subject *subject = subjects; subject < subjects + COUNT_OF(subjects); subject++) {
		SCOPED(rows) struct rows rows = rows_of(*state, subject->table, (struct range){0});
		SCOPED(series_index) struct series_index *index = NULL;
		assert_true(series_index_create(&rows, subject->group, subject->measure, &index, &(struct error){0}));
		enum aggregate_kind kind = series_index_timeline(index)->measure.kind;
		SCOPED(vec) VEC(struct item) items = {0};
		for (uint32_t row = 0; row < rows.count; row++) {
			int64_t time_ns = get(&rows, "time_ns", row), value = get(&rows, subject->column, row);
			struct span span = {time_ns, time_ns};
			if (kind == AGGREGATE_SUM)
				span = stretch_of(&rows, subject->column, row);
			if (value != MISSING && span.start_ns != MISSING)
				vec_push(&items, (struct item){get(&rows, subject->group, row), span.start_ns,
				                               span.end_ns, kind <= AGGREGATE_COUNT ? 1 : value});
		}
		for (int round = 0; round < 60; round++)
			check_series(index, items.items, items.count, draw_buckets(*state, &random),
			             1 + random_next(&random) % MOST_SERIES);
	}
}

static void a_brief_burst_is_a_series_where_it_matters(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model =
	        model_from_text("process name=steady\nprocess name=brief\nthread process=1\nthread process=2\n"
	                        "sample 1s thread=2\nsample 2s thread=2\nsample 8s thread=3\ncheckpoint 9s");
	SCOPED(rows) struct rows rows = rows_of(model, "samples", (struct range){0});
	SCOPED(series_index) struct series_index *index = NULL;
	assert_true(series_index_create(&rows, "process", "count", &index, &(struct error){0}));
	SCOPED(series_set) struct series_set set;
	series_read(index, buckets_over((struct range){5000000000, 9000000000}, 10), 1, &set);
	assert_string_equal(
	        model_text(model, groups_step(&series_index_timeline(index)->groups, set.slots[0], 0).value).text,
	        "brief");
	assert_null(set.other);
}

struct spans {
	struct span *items;
	size_t count, capacity;
};

static struct spans spans_of(const struct lanes *lanes, const struct lane *lane)
{
	const struct rows *rows = &lanes->groups.rows;
	struct step last_key = groups_step(&lanes->groups, lane->slot, lanes->groups.keys.count - 1);
	struct spans spans = {0};
	for (uint32_t row = 0; row < rows->count; row++) {
		for (unsigned state = 0;
		     rows_get(rows, last_key.column, row) == last_key.value && state < lanes->state_count; state++) {
			struct span span = stretch_of(rows, lanes->graph->states[state].duration, row);
			span.state = state;
			if (span.end_ns > span.start_ns)
				vec_push(&spans, span);
		}
	}
	return spans;
}

// Time may move by two buckets, so the total up to a bucket lies between the true totals that far before and after.
static void check_cover(const struct spans *spans, unsigned state, struct buckets buckets, const float *covered_ns)
{
	enum {
		BLUR = 2
	};
	struct buckets wider = {buckets.first - BLUR, buckets.count + 2 * BLUR, buckets.shift};
	int64_t exact[MOST_BUCKETS + 1 + 2 * BLUR] = {0}, counts[COUNT_OF(exact)] = {0};
	VEC_FOR(span, spans)
		if (span->state == state)
			add_item(AGGREGATE_SUM, wider, &(struct item){0, span->start_ns, span->end_ns}, exact, counts);
	for (uint32_t i = 1; i < wider.count; i++)
		exact[i] += exact[i - 1];
	double total = 0;
	for (uint32_t i = 0; i < buckets.count; i++) {
		total += covered_ns[i];
		assert_true(total <= (double)exact[i + 2 * BLUR] * 1.001);
		assert_true(total >= (double)(exact[i] - exact[2 * BLUR - 1]) * 0.999);
	}
}

static void check_pick(const struct lanes *lanes, const struct lane *lane, const struct spans *spans,
                       struct buckets buckets)
{
	int64_t time_ns = buckets_range(buckets).from_ns, slack_ns = 1LL << buckets.shift, least_ns = INT64_MAX,
	        picked_ns = INT64_MAX;
	uint32_t event = lane_pick(lanes, lane, time_ns, slack_ns);
	VEC_FOR(span, spans) {
		int64_t distance_ns = MAX(MAX(span->start_ns - time_ns, time_ns - span->end_ns + 1), 0);
		least_ns = distance_ns <= slack_ns ? MIN(least_ns, distance_ns) : least_ns;
		picked_ns = span->event == event ? MIN(picked_ns, distance_ns) : picked_ns;
	}
	assert_int_equal(picked_ns, least_ns);
}

// Returns whether the lane came by bucket.
static bool check_lane(const struct lanes *lanes, const struct lane *lane, const struct spans *spans,
                       struct buckets buckets)
{
	SCOPED(lane_view) struct lane_view view = {0};
	lane_view_read(lanes, lane, buckets, &view);
	check_pick(lanes, lane, spans, buckets);
	for (unsigned state = 0; view.covered_ns && state < lanes->state_count; state++)
		check_cover(spans, state, buckets, view.covered_ns + state * buckets.count);
	if (view.covered_ns)
		return true;
	size_t count = 0;
	VEC_FOR(span, spans) {
		if (span->end_ns <= buckets_range(buckets).from_ns || span->start_ns >= buckets_range(buckets).to_ns)
			continue;
		assert_true(count < view.spans.count);
		assert_memory_equal(span, &view.spans.items[count++], sizeof(*span));
	}
	assert_int_equal(count, view.spans.count);
	return false;
}

static void lanes_equal_brute_force(void **state)
{
	SCOPED(rows) struct rows rows = rows_of(*state, "switches", (struct range){0});
	const struct table_decl *decl = rows.table->decl;
	uint64_t random = 2;
	for (const struct graph_decl *graph = decl->graphs; graph < decl->graphs + decl->graph_count; graph++) {
		if (graph->kind != GRAPH_SPANS)
			continue;
		SCOPED(lanes) struct lanes *lanes = NULL;
		assert_true(lanes_create(&rows, graph, &lanes, &(struct error){0}));
		unsigned kinds[2] = {0};
		VEC_FOR(lane, &lanes->all) {
			SCOPED(vec) struct spans spans = spans_of(lanes, lane);
			for (size_t round = 0; round < 600 / lanes->all.count; round++)
				kinds[check_lane(lanes, lane, &spans, draw_buckets(*state, &random))]++;
		}
		assert_true(kinds[0] > 10 && kinds[1] > 10);
	}
}

static void check_scatter(const struct scatter_index *index, struct range range, bool whole)
{
	enum {
		SIDE = 16
	};
	const struct rows *rows = &index->timeline.groups.rows;
	SCOPED(vec) struct points points = {0};
	scatter_read(index, range, SIDE, SIDE, &points);
	assert_in_range(points.count, 1, SIDE * SIDE);
	unsigned time = column_of(rows, "time_ns"), ready = column_of(rows, "ready_ns");
	VEC_FOR(point, &points)
		assert_true(point->time_ns == rows_get(rows, time, point->event) &&
		            point->value == rows_get(rows, ready, point->event));
	int64_t most = 0;
	for (uint32_t row = 0; row < rows->count; row++)
		most = range_has(range, rows_get(rows, time, row)) ? MAX(most, rows_get(rows, ready, row)) : most;
	for (uint32_t row = 0; row < rows->count; row++) {
		int64_t time_ns = rows_get(rows, time, row), value = rows_get(rows, ready, row);
		bool shown = value == MISSING || !range_has(range, time_ns) || (!whole && value < most);
		for (const struct point *point = points.items; !shown && point < points.items + points.count; point++)
			shown = llabs(point->time_ns - time_ns) <= (range.to_ns - range.from_ns) / SIDE + 1 &&
			        llabs(point->value - value) <= most / SIDE + 1;
		assert_true(shown);
	}
}

static void scatter_shows_few_rows_whole_and_the_peak_of_many(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model =
	        simulation_open(&(struct simulation_options){3, 600000, .cpu_count = 4, .thread_count = 30});
	SCOPED(rows) struct rows rows = rows_of(model, "switches", (struct range){0});
	SCOPED(scatter_index) struct scatter_index *index = NULL;
	assert_true(scatter_index_create(&rows, "process", "ready_ns", &index, &(struct error){0}));
	check_scatter(index, model_bounds(model), false);
	check_scatter(index, (struct range){model->end_ns / 2, model->end_ns / 2 + model->end_ns / 50}, true);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(series_equal_brute_force),
	        cmocka_unit_test(a_brief_burst_is_a_series_where_it_matters),
	        cmocka_unit_test(lanes_equal_brute_force),
	        cmocka_unit_test(scatter_shows_few_rows_whole_and_the_peak_of_many),
	};
	return cmocka_run_group_tests(tests, simulate, close_model);
}
