// The graphs of spans, and single events.
#include "base/parallel.h"
#include "model/plain_weights.h"
#include "query/lane_view.h"
#include "query/narrow.h"
#include "server/calls.h"
#include "server/choice.h"
#include "server/json.h"

enum {
	MOST_LANES = 256
};

// The lanes that a request is about.
struct listing {
	struct choice choice;
	const struct graph_decl *graph;
	struct cache_entry *held;
	const struct lanes *lanes;
	uint32_t count;
	uint32_t *shown;  // the index in `lanes->all` of each that matches the search; NULL without one
	uint32_t *places; // the inverse, plus 1
};

static void listing_cleanup(struct listing *listing)
{
	cache_entry_cleanup(&listing->held);
	free(listing->shown);
	free(listing->places);
}

static const struct lane *listed_lane(const struct listing *listing, uint32_t index)
{
	return &listing->lanes->all.items[listing->shown ? listing->shown[index] : index];
}

static void release_lanes(void *lanes)
{
	lanes_free(lanes);
}

static bool make_lanes(void *context, struct cached *made_out, struct error *err)
{
	const struct listing *listing = context;
	SCOPED(cache_entry) struct cache_entry *rows = NULL;
	struct lanes *lanes;
	if (!choice_hold(&listing->choice, (struct steps){0}, &rows) ||
	    !lanes_create(cache_value(rows), listing->graph, &lanes, err))
		return false;
	*made_out = (struct cached){lanes, lanes_size_bytes(lanes), release_lanes};
	return true;
}

static void search_lanes(struct listing *listing, const char *text)
{
	const struct lanes *lanes = listing->lanes;
	const struct groups *groups = &lanes->groups;
	SCOPED(search) struct search search;
	search_init(&search, groups->rows.model, text);
	listing->shown = mem_zarray(lanes->all.count, sizeof(*listing->shown));
	listing->places = mem_zarray(lanes->all.count, sizeof(*listing->places));
	listing->count = 0;
	for (uint32_t index = 0; index < lanes->all.count; index++) {
		for (size_t key = 0; key < groups->keys.count && !listing->places[index]; key++) {
			struct step step = groups_step(groups, lanes->all.items[index].slot, key);
			if (!search_matches(&search, rows_type(&groups->rows, step.column), step.value))
				continue;
			listing->shown[listing->count++] = index;
			listing->places[index] = listing->count;
		}
	}
}

static bool listing_open(struct call *call, struct listing *listing)
{
	listing->choice = call_source(call, call->request, "source");
	const char *name = call_text(call, call->request, "graph");
	const char *search = call_optional_text(call, call->request, "search");
	if (!call_ok(call))
		return false;
	const struct table_decl *decl = listing->choice.decl;
	for (size_t i = 0; i < decl->graph_count; i++)
		if (decl->graphs[i].kind == GRAPH_SPANS && !strcmp(decl->graphs[i].name, name))
			listing->graph = &decl->graphs[i];
	if (!listing->graph)
		return fail_usage(call->err, "the table %s has no lanes called '%.100s'", decl->name, name);
	SCOPED(buffer) struct buffer key = {0};
	choice_add_key(&listing->choice, "lanes", &key);
	buffer_add_text(&key, name);
	if (!cache_hold(call->viewer->graphs, &key, make_lanes, listing, &listing->held, call->err))
		return false;
	listing->lanes = cache_value(listing->held);
	listing->count = listing->lanes->all.count;
	if (search && *search)
		search_lanes(listing, search);
	return true;
}

// A page of lanes, as it is written.
struct lane_page {
	const struct listing *listing;
	struct buckets buckets;
	uint32_t offset, count;
	struct lane_view views[MOST_LANES];
	struct idmap label_numbers;
	VEC(int64_t) labels;
	VEC(int64_t) numbers; // by bucket
};

static void lane_page_cleanup(struct lane_page *page)
{
	for (uint32_t i = 0; i < page->count; i++)
		lane_view_cleanup(&page->views[i]);
	idmap_cleanup(&page->label_numbers);
	vec_free(&page->labels);
	vec_free(&page->numbers);
}

static void read_lane(void *context, size_t job, unsigned worker)
{
	(void)worker;
	struct lane_page *page = context;
	lane_view_read(page->listing->lanes, listed_lane(page->listing, page->offset + job), page->buckets,
	               &page->views[job]);
}

static int64_t event_value(const struct lanes *lanes, int column, uint32_t event)
{
	return column < 0 || event == NO_EVENT ? MISSING
	                                       : column_get(&lanes->groups.rows.table->columns[column], event);
}

static int64_t number_label(struct lane_page *page, uint32_t event)
{
	const struct lanes *lanes = page->listing->lanes;
	int64_t label = event_value(lanes, lanes->label, event);
	if (label == MISSING)
		return -1;
	uint32_t *number = idmap_slot(&page->label_numbers, label);
	if (!*number) {
		vec_push(&page->labels, label);
		*number = page->labels.count;
	}
	return *number - 1;
}

static void add_spans(struct buffer *out, struct lane_page *page, const struct lane_view *view)
{
	JSON_OBJECT(out, "spans") {
		JSON_ADD_EACH(out, "start_ns", span, &view->spans, span->start_ns);
		JSON_ADD_EACH(out, "end_ns", span, &view->spans, span->end_ns);
		JSON_ADD_EACH(out, "state", span, &view->spans, span->state);
		JSON_ADD_EACH(out, "label", span, &view->spans, number_label(page, span->event));
		JSON_ADD_EACH(out, "event", span, &view->spans, span->event);
	}
}

static void add_pixels(struct buffer *out, struct lane_page *page, const struct lane_view *view)
{
	const struct lanes *lanes = page->listing->lanes;
	uint32_t count = page->buckets.count;
	vec_extend_to(&page->numbers, count);
	int64_t *numbers = page->numbers.items;
	float percent_per_ns = 100 / (float)(1LL << page->buckets.shift);
	JSON_OBJECT(out, "pixels") {
		JSON_ARRAY(out, "cover") {
			for (unsigned state = 0; state < lanes->state_count; state++) {
				const float *covered_ns = view->covered_ns + state * count;
				for (uint32_t i = 0; i < count; i++) {
					int percent = (int)(MIN(covered_ns[i] * percent_per_ns, 100) + 0.5F);
					numbers[i] = MAX(percent, covered_ns[i] > 0);
				}
				json_add_integers(out, NULL, numbers, count);
			}
		}
		for (uint32_t i = 0; lanes->label >= 0 && i < count; i++)
			numbers[i] = number_label(page, view->main_events[i]);
		json_add_integers(out, "label", numbers, lanes->label >= 0 ? count : 0);
	}
}

static void add_arrows(struct buffer *out, const struct lane_page *page, uint32_t index)
{
	const struct listing *listing = page->listing;
	const struct lanes *lanes = listing->lanes;
	uint32_t previous = NO_EVENT;
	VEC_FOR(span, &page->views[index].spans) {
		if (EXCHANGE(previous, span->event) == span->event)
			continue;
		uint32_t from = idmap_get(&lanes->by_link, event_value(lanes, lanes->link, span->event));
		from = from && listing->places ? listing->places[from - 1] : from;
		int64_t time_ns = span->state ? span->start_ns : span->end_ns;
		if (!from || !range_has(buckets_range(page->buckets), time_ns))
			continue;
		JSON_OBJECT(out, NULL) {
			json_add_integer(out, "time_ns", time_ns);
			json_add_integer(out, "from", from - 1);
			json_add_integer(out, "to", page->offset + index);
			json_add_integer(out, "event", span->event);
		}
	}
}

static void add_labels(struct buffer *out, const struct lane_page *page)
{
	const struct lanes *lanes = page->listing->lanes;
	const struct rows *rows = &lanes->groups.rows;
	JSON_ARRAY(out, "labels")
		VEC_FOR(label, &page->labels)
			json_add_value(out, NULL, rows->model,
			               value_of(rows->model, rows_type(rows, lanes->label), *label));
}

bool answer_lanes(struct call *call)
{
	SCOPED(listing) struct listing listing = {0};
	if (!listing_open(call, &listing))
		return false;
	SCOPED(lane_page) struct lane_page page = {&listing, call_buckets(call)};
	page.offset = call_integer(call, call->request, "offset", 0, 0, listing.count);
	page.count =
	        call_integer(call, call->request, "limit", REQUIRED, 0, MIN(MOST_LANES, listing.count - page.offset));
	parallel_for(page.count, read_lane, &page);

	struct buffer *out = call->out;
	JSON_OBJECT(out, NULL) {
		add_buckets(out, &page.buckets);
		json_add_integer(out, "lane_count", listing.count);
		JSON_ARRAY(out, "lanes") {
			for (uint32_t i = 0; i < page.count; i++) {
				JSON_OBJECT(out, NULL) {
					json_add_integer(out, "index", page.offset + i);
					add_group_name(out, &listing.lanes->groups,
					               listed_lane(&listing, page.offset + i)->slot);
					(page.views[i].covered_ns ? add_pixels : add_spans)(out, &page, &page.views[i]);
				}
			}
		}
		add_labels(out, &page);
		JSON_ARRAY(out, "arrows")
			for (uint32_t i = 0; i < page.count; i++)
				add_arrows(out, &page, i);
	}
	return call_ok(call);
}

static void add_span(struct buffer *out, const struct rows *rows, uint32_t event)
{
	int64_t start_ns, end_ns;
	rows_read_spans(&(struct rows){rows->model, rows->table, .ids = &event}, 0, 1, &start_ns, &end_ns);
	if (start_ns == MISSING)
		return;
	JSON_OBJECT(out, "range") {
		json_add_integer(out, "from_ns", start_ns);
		json_add_integer(out, "to_ns", MIN(end_ns, rows->model->end_ns));
	}
}

static void add_event(struct buffer *out, const struct rows *rows, uint32_t event)
{
	const struct table *table = rows->table;
	const struct column *end = table->columns + table->decl->column_count;
	JSON_OBJECT(out, NULL) {
		json_add_integer(out, "event", event);
		json_add_path(out, "path", rows, (struct steps){&(struct step){STEP_EVENT, 0, event}, 1});
		if (table->decl->span.start)
			add_span(out, rows, event);
		JSON_ARRAY(out, "columns")
			for (const struct column *column = table->columns; column < end; column++)
				json_add_heading(out, column->decl->name, shown_type(rows->model, column->decl->type));
		JSON_ARRAY(out, "values")
			for (const struct column *column = table->columns; column < end; column++)
				json_add_value(out, NULL, rows->model,
				               value_of(rows->model, column->decl->type, column_get(column, event)));
	}
}

bool answer_pick(struct call *call)
{
	SCOPED(listing) struct listing listing = {0};
	if (!listing_open(call, &listing))
		return false;
	int64_t latest_ns = 2 * call->model->end_ns + 1;
	uint32_t lane = call_integer(call, call->request, "lane", REQUIRED, 0, listing.count), event = NO_EVENT;
	int64_t time_ns = call_integer(call, call->request, "time_ns", REQUIRED, 0, latest_ns);
	int64_t slack_ns = call_integer(call, call->request, "slack_ns", 0, 0, latest_ns);
	if (lane < listing.count)
		event = lane_pick(listing.lanes, listed_lane(&listing, lane), time_ns, slack_ns);
	if (event == NO_EVENT)
		json_add_text(call->out, NULL, NULL);
	else
		add_event(call->out, &listing.lanes->groups.rows, event);
	return call_ok(call);
}

bool answer_event(struct call *call)
{
	const struct table_decl *decl = call_table(call, call->request);
	int64_t event = call_integer(call, call->request, "event", REQUIRED, -1, UINT32_MAX);
	SCOPED(rows) struct rows rows = {0};
	if (!call_ok(call) || !rows_open(call->model, decl, (struct range){0}, all_columns(decl), &rows, call->err))
		return false;
	if (event < 0 || event >= rows.count)
		return fail_usage(call->err, "the table %s has no such row", decl->name);
	add_event(call->out, &rows, event);
	return true;
}
