// The graphs of a measure: lines, areas, bars and scatter plots.
#include "query/levels.h"
#include "query/scatter.h"
#include "server/calls.h"
#include "server/choice.h"
#include "server/json.h"

enum {
	MOST_BUCKETS = 8192,
	MOST_SCATTER_CELLS = 2048, // each way
	USUAL_SERIES = 8
};

struct buckets call_buckets(struct call *call)
{
	return buckets_over(call_graph_range(call, call->request),
	                    call_integer(call, call->request, "buckets", REQUIRED, 1, MOST_BUCKETS));
}

void add_buckets(struct buffer *out, const struct buckets *buckets)
{
	json_add_integer(out, "from_ns", buckets_range(*buckets).from_ns);
	json_add_integer(out, "step_ns", 1LL << buckets->shift);
	json_add_integer(out, "count", buckets->count);
}

void add_group_name(struct buffer *out, const struct groups *groups, uint32_t slot)
{
	const struct rows *rows = &groups->rows;
	JSON_ARRAY(out, "path")
		for (size_t key = 0; key < groups->keys.count; key++)
			json_add_step(out, NULL, rows, groups_step(groups, slot, key));
	JSON_ARRAY(out, "keys") {
		for (size_t key = 0; key < groups->keys.count; key++) {
			struct step step = groups_step(groups, slot, key);
			json_add_value(out, NULL, rows->model,
			               value_of(rows->model, rows_type(rows, step.column), step.value));
		}
	}
}

struct graph {
	struct choice choice;
	const char *group, *measure;
};

static void release_series(void *index)
{
	series_index_free(index);
}

static bool make_series(void *context, struct cached *made_out, struct error *err)
{
	const struct graph *graph = context;
	SCOPED(cache_entry) struct cache_entry *rows = NULL;
	struct series_index *index;
	if (!choice_hold(&graph->choice, (struct steps){0}, &rows) ||
	    !series_index_create(cache_value(rows), graph->group, graph->measure, &index, err))
		return false;
	*made_out = (struct cached){index, series_index_size_bytes(index), release_series};
	return true;
}

static void release_levels(void *index)
{
	level_index_free(index);
}

static bool make_levels(void *context, struct cached *made_out, struct error *err)
{
	const struct graph *graph = context;
	SCOPED(cache_entry) struct cache_entry *rows = NULL;
	struct level_index *index;
	if (!choice_hold(&graph->choice, (struct steps){0}, &rows) ||
	    !level_index_create(cache_value(rows), graph->group, graph->measure, &index, err))
		return false;
	*made_out = (struct cached){index, level_index_size_bytes(index), release_levels};
	return true;
}

static void release_scatter(void *index)
{
	scatter_index_free(index);
}

static bool make_scatter(void *context, struct cached *made_out, struct error *err)
{
	const struct graph *graph = context;
	SCOPED(cache_entry) struct cache_entry *rows = NULL;
	struct scatter_index *index;
	if (!choice_hold(&graph->choice, (struct steps){0}, &rows) ||
	    !scatter_index_create(cache_value(rows), graph->group, graph->measure, &index, err))
		return false;
	*made_out = (struct cached){index, scatter_index_size_bytes(index), release_scatter};
	return true;
}

static bool hold_index(struct call *call, const char *kind, cache_maker *make, struct cache_entry **entry_out)
{
	struct graph graph = {call_source(call, call->request, "source"), call_list(call, call->request, "group"),
	                      call_text(call, call->request, "measure")};
	SCOPED(buffer) struct buffer key = {0};
	choice_add_key(&graph.choice, kind, &key);
	key_add(&key, call_member(call->request, "group"));
	buffer_add_text(&key, graph.measure);
	return call_ok(call) && cache_hold(call->viewer->graphs, &key, make, &graph, entry_out, call->err);
}

static bool is_hidden(const struct groups *groups, uint32_t slot, const struct steps *hidden, size_t hidden_count)
{
	for (const struct steps *path = hidden; path < hidden + hidden_count; path++) {
		bool same = path->count == groups->keys.count;
		for (size_t key = 0; same && key < path->count; key++)
			same = step_equal(path->items[key], groups_step(groups, slot, key));
		if (same)
			return true;
	}
	return false;
}

static void add_values(struct buffer *out, bool is_raw_real, const int64_t *values, uint32_t count)
{
	if (!is_raw_real) {
		json_add_integers(out, "values", values, count);
		return;
	}
	JSON_ARRAY(out, "values")
		for (uint32_t i = 0; i < count; i++)
			json_add_value(out, NULL, NULL, value_of(NULL, TYPE_REAL, values[i]));
}

// `levels` is the index that the set comes from, if it is of that kind.
static void add_series(struct call *call, const struct groups *groups, const struct level_index *levels,
                       const struct series_set *set, bool is_raw_real, uint32_t bucket_count)
{
	struct items paths = call_array(call, call->request, "hidden");
	SCOPED(mem) struct steps *hidden = mem_zarray(paths.count, sizeof(*hidden));
	for (size_t i = 0; i < paths.count; i++)
		hidden[i] = call_path(call, groups->rows.table->decl, paths.items[i], NULL);
	struct buffer *out = call->out;
	json_add_value(out, "scale", NULL, value_real(levels ? level_index_scale(levels) : 1));
	JSON_ARRAY(out, "series") {
		for (uint32_t i = 0; i < set->count; i++) {
			bool shown = !is_hidden(groups, set->slots[i], hidden, paths.count);
			JSON_OBJECT(out, NULL) {
				add_group_name(out, groups, set->slots[i]);
				json_add_text(out, "unit", levels ? level_index_unit(levels, set->slots[i]) : NULL);
				add_values(out, is_raw_real, set->values + i * bucket_count, shown ? bucket_count : 0);
			}
		}
	}
	if (set->other)
		json_add_integers(out, "other", set->other, bucket_count);
	else
		json_add_text(out, "other", NULL);
}

bool answer_series(struct call *call)
{
	struct buckets buckets = call_buckets(call);
	uint32_t top = call_integer(call, call->request, "top", USUAL_SERIES, 1, MOST_SERIES);
	bool is_level = measure_is_level(call_text(call, call->request, "measure"));
	SCOPED(cache_entry) struct cache_entry *index = NULL;
	if (!hold_index(call, "series", is_level ? make_levels : make_series, &index))
		return false;
	const struct level_index *levels = is_level ? cache_value(index) : NULL;
	const struct timeline *timeline = is_level ? NULL : series_index_timeline(cache_value(index));
	const struct groups *groups = is_level ? level_index_groups(levels) : &timeline->groups;
	enum column_type type =
	        is_level ? level_index_type(levels) : aggregate_type(groups->rows.table->decl, &timeline->measure);

	SCOPED(series_set) struct series_set set;
	if (is_level)
		levels_read(levels, buckets, top, YAJL_IS_TRUE(call_member(call->request, "apart")), &set);
	else
		series_read(cache_value(index), buckets, top, &set);
	JSON_OBJECT(call->out, NULL) {
		add_buckets(call->out, &buckets);
		json_add_text(call->out, "type", column_type_name(type));
		json_add_flag(call->out, "spread", !is_level && timeline->spread);
		add_series(call, groups, levels, &set, !is_level && type == TYPE_REAL, buckets.count);
	}
	return call_ok(call);
}

static int64_t series_of(const struct scatter_index *index, const struct point *point)
{
	for (uint32_t series = 0; series < index->series_count; series++)
		if (index->slots[series] == point->slot)
			return series;
	return -1;
}

static void add_places(struct buffer *out, const struct scatter_index *index, const struct points *points,
                       const struct place_axis *axis)
{
	const struct rows *rows = &index->timeline.groups.rows;
	JSON_OBJECT(out, "places") {
		json_add_integer(out, "top", PLACE_LEVELS);
		JSON_ADD_EACH(out, "level", point, points, point->level);
		JSON_ARRAY(out, "bands")
			VEC_FOR(band, &axis->bands)
				json_add_value(out, NULL, rows->model,
				               value_of(rows->model, rows_type(rows, index->within), *band));
		JSON_OBJECT(out, "ticks") {
			JSON_ADD_EACH(out, "level", tick, &axis->ticks, tick->level);
			JSON_ADD_EACH(out, "value", tick, &axis->ticks, tick->value);
		}
	}
}

bool answer_scatter(struct call *call)
{
	struct range range = call_graph_range(call, call->request);
	uint32_t width = call_integer(call, call->request, "width", REQUIRED, 1, MOST_SCATTER_CELLS);
	uint32_t height = call_integer(call, call->request, "height", REQUIRED, 1, MOST_SCATTER_CELLS);
	SCOPED(cache_entry) struct cache_entry *held = NULL;
	if (!hold_index(call, "scatter", make_scatter, &held))
		return false;
	const struct scatter_index *index = cache_value(held);
	const struct groups *groups = &index->timeline.groups;
	SCOPED(vec) struct points points = {0};
	SCOPED(place_axis) struct place_axis axis = {0};
	if (YAJL_IS_TRUE(call_member(call->request, "lengths")))
		scatter_read_lengths(index, range, width, height, &points);
	else if (index->within < 0)
		scatter_read(index, range, width, height, &points);
	else
		scatter_read_places(index, range, width, height, &points, &axis);
	struct buffer *out = call->out;
	enum column_type type = rows_type(&groups->rows, index->timeline.measure.column);
	JSON_OBJECT(out, NULL) {
		json_add_text(out, "type", column_type_name(type));
		JSON_ARRAY(out, "series")
			for (uint32_t i = 0; i < index->series_count; i++)
				JSON_OBJECT(out, NULL)
					add_group_name(out, groups, index->slots[i]);
		JSON_OBJECT(out, "points") {
			JSON_ADD_EACH(out, "time_ns", point, &points, point->time_ns);
			JSON_ARRAY(out, "value")
				VEC_FOR(point, &points)
					json_add_value(out, NULL, NULL, value_of(call->model, type, point->value));
			JSON_ADD_EACH(out, "series", point, &points, series_of(index, point));
			JSON_ADD_EACH(out, "event", point, &points, point->event);
		}
		if (index->within >= 0)
			add_places(out, index, &points, &axis);
	}
	return true;
}
