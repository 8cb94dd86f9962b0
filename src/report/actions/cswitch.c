#include "base/units.h"
#include "report/fields.h"
#include "report/intervals.h"

static const struct field by_process[] = {{"CPU Time (us)", 0, "cpu_ns"}, PROCESS_FIELD, {0}};
static const struct field by_thread[] = {{"CPU Time (us)", 0, "cpu_ns"}, THREAD_FIELDS, {0}};

static bool run(const struct action_request *request, struct output *out, struct error *err)
{
	action_expect(request, EVENT_switch, "CSWITCH");
	const char *measure = action_has(request, "exc_dpcisr") ? "sum(run_ns) as cpu_ns" : "sum(on_cpu_ns) as cpu_ns";
	bool used = action_has(request, "util"), processes = action_has(request, "process");
	bool threads = action_has(request, "thread");
	struct interval_query query = {"switches", .measure = measure, "avail", NS_PER_S};
	if ((action_has(request, "avail") || !(used || processes || threads)) &&
	    !intervals_write_cpus(request, query, INTERVAL_FREE, out, err))
		return false;
	query.option = "util";
	if (used && !intervals_write_cpus(request, query, INTERVAL_USED, out, err))
		return false;
	struct pivot pivot = {{"switches"}, "process, pid", measure};
	if (processes && !action_write_pivot(request, pivot, by_process, out, err))
		return false;
	pivot.group = "process, pid, tid";
	return !threads || action_write_pivot(request, pivot, by_thread, out, err);
}

static const struct action_option options[] = {
        ACTION_RANGE,
        {"avail", "[SECONDS]", "each CPU's free time in each interval (the default; 1 s)"},
        {"util", "[SECONDS]", "its used time"},
        {"process", NULL, "CPU time by process"},
        {"thread", NULL, "CPU time by thread"},
        {"exc_dpcisr", NULL, "without the time that interrupts took"},
        {0},
};

const struct action cswitch_action = {"cswitch", "exact CPU time, from context switches", options, .run = run};
