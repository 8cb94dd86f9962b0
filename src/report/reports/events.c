#include "report/call_rows.h"
#include "report/grouped.h"
#include "report/stack_measure.h"

#define SOURCES "tracepoint,drivers,input,provider,usdt,function"

enum {
	BY_NAME,
	BY_PROVIDER,
	BY_PROCESS,
	BY_STACK,
	BY_TIME,
	BY_FUNCTION
};

static const char *const names[] = {"name", "provider", "process", "stack", "time", "function", NULL};

static const struct grouping groupings[] = {
        [BY_NAME] = {"provider, name",
                     "count, min(time_ns) as first_ns, max(time_ns) as last_ns, "
                     "sum(duration_ns) as duration_ns",
                     .sort = "count"},
        [BY_PROVIDER] = {"provider", "count, distinct(name) as names"},
        [BY_PROCESS] = {"process, pid, provider, name", "count"},
        [BY_STACK] = {"provider, name, process, stack", "count", "provider name process count"},
        [BY_TIME] = {NULL, "time_ns, cpu, process, tid, provider, name, duration_ns, fields",
                     "time_ns process tid name fields"},
};

static bool write_functions(const struct request *request, struct output *out, struct error *err)
{
	struct stack_measure measure;
	if (!stack_measure_events(request, &measure, err))
		return false;
	SCOPED(mem) char *where = stack_measure_condition(request, &measure);
	struct tree_query query = {
	        {"events", request->range, where}, .weight = measure.weight, .shape = TREE_FUNCTIONS};
	SCOPED(tree) struct tree *tree = NULL;
	if (!tree_build(request->model, &query, &tree, err))
		return false;
	if (!tree->selected_weight && out->format == FORMAT_TEXT)
		return grouped_explain_nothing(request, SOURCES, out, err);
	return call_rows_write_flat(request, tree, false, out, err);
}

static bool run(const struct request *request, struct output *out, struct error *err)
{
	static const struct grouping by_period = {"provider, name, process, stack", "sum(period) as period, count",
	                                          "provider name process period count"};
	if (request->by == BY_FUNCTION)
		return write_functions(request, out, err);
	bool has_periods = false;
	return (request->by != BY_STACK || stack_measure_find_periods(request->model, &has_periods, err)) &&
	       grouped_run(request, "events", SOURCES, has_periods ? &by_period : &groupings[request->by], out, err);
}

const struct report events_report = {
        .help = "events of programs, tracepoints and input", .options = TAKES_GROUPED, .groupings = names, .run = run};
