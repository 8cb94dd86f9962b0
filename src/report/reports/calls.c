#include "base/units.h"
#include "report/grouped.h"
#include "report/sheet.h"

#define IS_CALL "kind = 'call'"
#define TIMES \
	"sum(total_ns) as total_ns, sum(self_ns) as self_ns, count, median(duration_ns) as median_ns, " \
	"max(duration_ns) as max_ns"
#define SHOWN "total_ns self_ns count median_ns max_ns "

extern const struct report spans_report;

static const char *const names[] = {"function", "process", "thread", "stack", NULL};

static const struct grouping_text {
	const char *group, *columns;
} groupings[] = {
        {"name, subject", "name subject"},
        {"process, pid, name", "name pid process"},
        {"process, thread, tid, name", "name tid thread"},
        {"name, process, stack", "name process"},
};

// The fields of the probes' cost are columns only in a trace that has them.
static struct result *measure_probes(const struct request *request, const char *where)
{
	struct pivot pivot = {{"events", request->range, where},
	                      "kind",
	                      "sum(probe_ns) as all_ns, min(probe_ns) as least_ns, max(probe_ns) as most_ns, "
	                      "sum(probe_inside_ns) as inside_ns"};
	SCOPED(result) struct result *result = NULL;
	return pivot_run(request->model, &pivot, &result, &(struct error){0}) && result->row_count ? MOVE(result)
	                                                                                           : NULL;
}

static void write_cost(const struct result *cost, struct output *out)
{
	int64_t least_ns = sheet_integer(cost, 0, "least_ns"), most_ns = sheet_integer(cost, 0, "most_ns");
	output_end_line(out);
	output_paragraph(out, INK_FAINT,
	                 "The probes added %s%s%s to a call, as measured on an empty function, and so about %s in all. "
	                 "The times above include that: %s in the calls' own, and the rest in their callers'.",
	                 format_duration(least_ns).text, least_ns < most_ns ? " to " : "",
	                 least_ns < most_ns ? format_duration(most_ns).text : "",
	                 format_duration(sheet_integer(cost, 0, "all_ns")).text,
	                 format_duration(sheet_integer(cost, 0, "inside_ns")).text);
}

static void write_doubt(const struct request *request, const char *where, const char *ending, const char *doubt,
                        struct output *out)
{
	SCOPED(mem) char *chosen = mem_printf("%s AND ended = '%s'", where, ending);
	struct pivot pivot = {{"events", request->range, chosen}, "name", "count", "count", .limit = 1};
	SCOPED(result) struct result *result = NULL;
	if (pivot_run(request->model, &pivot, &result, &(struct error){0}) && result->row_count)
		output_paragraph(out, INK_WARM, "%s of the calls of %s%s %s.",
		                 format_count(sheet_integer(result, 0, "count")).text,
		                 sheet_text(result, 0, "name").text,
		                 result->full_row_count > 1 ? ", and some of other functions," : "", doubt);
}

static bool write_groups(const struct request *request, bool knows_cost, struct output *out, struct error *err)
{
	const struct grouping_text *text = &groupings[request->by];
	SCOPED(mem) char *columns = mem_printf(SHOWN "%s%s", knows_cost ? "probe_ns " : "", text->columns);
	struct grouping grouping = {text->group, knows_cost ? TIMES ", sum(probe_ns) as probe_ns" : TIMES, columns,
	                            IS_CALL};
	return grouped_run(request, "events", "function", &grouping, out, err);
}

static bool check(const struct request *request, enum format format, struct error *err)
{
	return spans_report.check(request, format, err);
}

static bool run(const struct request *request, struct output *out, struct error *err)
{
	SCOPED(mem) char *where = request_condition(request, IS_CALL);
	SCOPED(result) struct result *cost = measure_probes(request, where);
	struct request calls_alone = *request;
	calls_alone.where = where;
	if (!(request->options[OPTION_TREE] ? spans_report.run(&calls_alone, out, err)
	                                    : write_groups(request, cost, out, err)))
		return false;
	if (out->format != FORMAT_TEXT)
		return true;
	if (cost)
		write_cost(cost, out);
	write_doubt(request, where, "tail call", "ended by jumping to code without probes, whose time is not included",
	            out);
	write_doubt(request, where, "unseen", "were left unseen, and may have been shorter", out);
	return true;
}

const struct report calls_report = {
        .help = "probed functions' calls, and what the probes cost: --tree",
        .options = TAKES_GROUPED | TAKES(TREE),
        .groupings = names,
        .check = check,
        .run = run,
};
