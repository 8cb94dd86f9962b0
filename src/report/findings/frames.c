// A program's frames that took far longer than its others.
#include <inttypes.h>

#include "model/event_kinds.h"
#include "report/filter.h"
#include "report/findings/finder.h"

enum {
	FEWEST_FRAMES = 10, // for their median to be the usual length
	SLOW_FACTOR = 4,
	SHORTEST_NS = 50 * NS_PER_MS,
	MOST_TRIED = 8
};

static bool add_slow_frames(struct finder *finder, const struct result *series, size_t row)
{
	int64_t process = sheet_integer(series, row, "process_key"),
	        median_ns = sheet_integer(series, row, "median_ns");
	SCOPED(buffer) struct buffer where = {0};
	buffer_printf(&where, IS_WHOLE_FRAME " AND process_key = %" PRId64 " AND duration_ns / %d >= %" PRId64, process,
	              SLOW_FACTOR, MAX(median_ns, SHORTEST_NS / SLOW_FACTOR));
	filter_add_text(&where, "name", sheet_text(series, row, "name").text);
	struct pivot pivot = {{"events", finder->range, buffer_text(&where)},
	                      NULL,
	                      "time_ns, duration_ns",
	                      "duration_ns",
	                      .limit = 1};
	SCOPED(result) struct result *slowest = NULL, *slow = NULL;
	if (!pivot_run(finder->model, &pivot, &slowest, finder->err) ||
	    !finder_first(finder, pivot.from, NULL, "count", &slow))
		return false;
	if (!slowest->row_count)
		return true;
	struct range range = {MAX(sheet_integer(slowest, 0, "time_ns"), finder->range.from_ns)};
	range.to_ns = range.from_ns + sheet_integer(slowest, 0, "duration_ns");
	struct finding *finding = finder_add(finder, (struct finding){"slow_frame", range, process, .command = "report",
	                                                              .table = "events", .graph = "frames"});
	buffer_printf(&finding->title, "Slow frame: %s", process_name(finder->model, process));
	buffer_printf(&finding->evidence, "%s of %s frames took over %d times the usual %s, and this one %s.",
	              format_count(sheet_integer(slow, 0, "count")).text,
	              format_count(sheet_integer(series, row, "count")).text, SLOW_FACTOR,
	              format_duration(median_ns).text, format_duration(length_of(range)).text);
	buffer_printf(&finding->arguments, "frames --by slowest --limit 1 --pid %d",
	              model_process(finder->model, finding->process)->pid);
	return true;
}

bool find_slow_frames(struct finder *finder)
{
	struct pivot pivot = {{"events", finder->range, IS_WHOLE_FRAME " AND process_key IS NOT NULL"},
	                      "process_key, name",
	                      "max(duration_ns) as longest_ns, median(duration_ns) as median_ns, count",
	                      "longest_ns",
	                      MOST_TRIED};
	SCOPED(result) struct result *series = NULL;
	if (!pivot_run(finder->model, &pivot, &series, finder->err))
		return false;
	for (size_t row = 0; row < series->row_count && finder_has_room(finder, "slow_frame"); row++)
		if (sheet_integer(series, row, "count") >= FEWEST_FRAMES && !add_slow_frames(finder, series, row))
			return false;
	return true;
}
