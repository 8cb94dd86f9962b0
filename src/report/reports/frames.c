#include <inttypes.h>

#include "base/units.h"
#include "model/event_kinds.h"
#include "report/grouped.h"
#include "report/sheet.h"

enum {
	BY_NAME,
	BY_TIME,
	BY_SLOWEST
};

enum {
	OVERVIEW_FRAMES = 5,
	USUAL_FRAMES = 10,
	MOST_EXPLAINED = 100 // each takes a few queries
};

static const char *const names[] = {"name", "time", "slowest", NULL};
static const struct grouping groupings[] = {
        {"process, pid, name",
         "count, avg(duration_ns) as mean_ns, median(duration_ns) as median_ns, p95(duration_ns) as p95_ns, "
         "p99(duration_ns) as p99_ns, max(duration_ns) as max_ns",
         "count mean_ns median_ns p95_ns p99_ns max_ns name pid process", IS_WHOLE_FRAME},
        {NULL, "time_ns, duration_ns, process, pid, tid, name, fields", NULL, IS_WHOLE_FRAME},
};

// What a frame's thread did. Each gives one column: the first of its heaviest group, or its only figure.
static const struct clue {
	struct result_column column;
	const char *table, *where, *group, *show;
} clues[] = {
        {{"run_ns", TYPE_DURATION}, "switches", "1", NULL, "sum(run_ns)"},
        {{"wait_ns", TYPE_DURATION}, "switches", "1", NULL, "sum(wait_ns)"},
        {{"ready_ns", TYPE_DURATION}, "switches", "1", NULL, "sum(ready_ns)"},
        {{"span", TYPE_TEXT}, "events", IS_SPAN, "name", "sum(self_ns)"},
        {{"function", TYPE_TEXT}, "samples", "1", "function", "sum(weight_ns)"},
};

static bool add_clue(const struct clue *clue, struct range range, int64_t thread, struct result *result,
                     struct error *err)
{
	SCOPED(mem) char *where = mem_printf("thread_key = %" PRId64 " AND %s", thread, clue->where);
	SCOPED(result) struct result *found = NULL;
	if (!pivot_run(result->model, &(struct pivot){{clue->table, range, where}, clue->group, clue->show, .limit = 1},
	               &found, err))
		return false;
	result_add(result, found->row_count ? result_get(found, 0, 0) : value_integer(MISSING));
	return true;
}

// In seconds, and exact, so that the range holds no part of the next frame.
static void add_time(struct buffer *text, int64_t time_ns)
{
	buffer_printf(text, "%lld.%09lld", time_ns / NS_PER_S, time_ns % NS_PER_S);
	while (text->items[text->count - 1] == '0')
		text->count--;
	text->count -= text->items[text->count - 1] == '.';
	buffer_add_char(text, 's');
}

static bool add_frame(const struct request *request, const struct result *frames, size_t row, struct result *result,
                      struct error *err)
{
	struct range range = {MAX(sheet_integer(frames, row, "time_ns"), request->range.from_ns)};
	range.to_ns = range.from_ns + MAX(sheet_integer(frames, row, "duration_ns"), 1);
	for (size_t column = 0; column < frames->columns.count; column++)
		result_add(result, result_get(frames, row, column));
	SCOPED(buffer) struct buffer text = {0};
	add_time(&text, range.from_ns);
	buffer_add_text(&text, "..");
	add_time(&text, range.to_ns);
	result_add(result, result_keep(result, text.items, text.count));
	for (const struct clue *clue = clues; clue < clues + COUNT_OF(clues); clue++)
		if (row >= MOST_EXPLAINED)
			result_add(result, value_integer(MISSING));
		else if (!add_clue(clue, range, sheet_integer(frames, row, "thread_key"), result, err))
			return false;
	return true;
}

static bool write_slowest(const struct request *request, size_t limit, struct output *out, struct error *err)
{
	bool is_overview = request->by != BY_SLOWEST;
	SCOPED(mem) char *where = request_condition(request, IS_WHOLE_FRAME);
	const char *sort = is_overview ? NULL : request->options[OPTION_SORT];
	struct pivot pivot = {{"events", request->range, where},
	                      NULL,
	                      "time_ns, duration_ns, process, pid, tid, thread_key, name",
	                      sort ? sort : "duration_ns",
	                      limit};
	SCOPED(result) struct result *frames = NULL, *result = result_create(request->model);
	if (!pivot_run(request->model, &pivot, &frames, err))
		return false;
	if (!frames->row_count && out->format == FORMAT_TEXT)
		return is_overview || grouped_run(request, "events", "provider", groupings, out, err);
	VEC_FOR(column, &frames->columns)
		result_add_column(result, column->name, column->type);
	result_add_column(result, "range", TYPE_TEXT);
	for (size_t i = 0; i < COUNT_OF(clues); i++)
		result_add_column(result, clues[i].column.name, clues[i].column.type);
	for (size_t row = 0; row < frames->row_count; row++)
		if (!add_frame(request, frames, row, result, err))
			return false;
	if (is_overview) {
		output_end_line(out);
		output_printf(out, INK_STRONG, "The slowest");
		output_printf(out, INK_FAINT, "   give a range to --range, in any report");
		output_end_line(out);
	}
	sheet_write(&(struct sheet){result, .columns = "duration_ns run_ns wait_ns ready_ns range span function",
	                            .plain_headings = true},
	            out);
	return true;
}

static bool run(const struct request *request, struct output *out, struct error *err)
{
	if (request->by == BY_SLOWEST)
		return write_slowest(request, request->limit ? request->limit : USUAL_FRAMES, out, err);
	return grouped_run(request, "events", "provider", &groupings[request->by], out, err) &&
	       (out->format != FORMAT_TEXT || request->options[OPTION_BY] ||
	        write_slowest(request, OVERVIEW_FRAMES, out, err));
}

const struct report frames_report = {
        .help = "frame times, and what the slowest frames did",
        .options = TAKES_GROUPED,
        .groupings = names,
        .run = run,
};
