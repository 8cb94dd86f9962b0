#include <inttypes.h>

#include "base/units.h"
#include "report/facts.h"
#include "report/fields.h"
#include "report/intervals.h"
#include "report/shares.h"

static bool write_detail(const struct action_request *request, const struct facts *facts, struct output *out,
                         struct error *err)
{
	const struct field fields[] = {
	        PROCESS_FIELD,
	        {"Weight", 10, "weight_ns"},
	        {"Usage %", 10, "weight_ns", FIELD_PERCENT},
	        request->symbols ? (struct field){"Module Name!Function Name", 0, "module", FIELD_FUNCTION, "function"}
	                         : (struct field){"Module Name", 20, "module"},
	        {0},
	};
	struct pivot pivot = {{"samples"},
	                      request->symbols ? "process, pid, module, function" : "process, pid, module",
	                      "sum(weight_ns) as weight_ns"};
	SCOPED(result) struct result *result = NULL;
	if (!action_pivot(request, pivot, &result, err))
		return false;
	struct range bounds = action_bounds(request);
	int64_t capacity_ns;
	if (__builtin_mul_overflow(bounds.to_ns - bounds.from_ns, MAX(facts_integer(facts, "cpus"), 1), &capacity_ns))
		capacity_ns = INT64_MAX;
	action_start_part(out);
	fields_write(&(struct field_table){fields, result, capacity_ns}, out);
	action_start_part(out);
	fields_print(out, "Total Weight: %" PRId64, microseconds(shares_total(result, "weight_ns")));
	return true;
}

static void write_frequency(const struct action_request *request, const struct facts *facts, struct output *out)
{
	int64_t hz = facts_integer(facts, "sample_hz");
	struct range bounds = action_bounds(request);
	action_start_part(out);
	fields_print(out, " StartTime,    EndTime,   Interval,  Frequency");
	if (hz > 0)
		fields_print(out, "%10" PRId64 ", %10" PRId64 ", %10lld, %10" PRId64, microseconds(bounds.from_ns),
		             microseconds(bounds.to_ns), NS_PER_S / 100 / hz, hz);
}

static bool run(const struct action_request *request, struct output *out, struct error *err)
{
	action_expect(request, EVENT_sample, "PROFILE");
	SCOPED(facts) struct facts facts = {0};
	bool detail = action_has(request, "detail"), frequency = action_has(request, "freq");
	struct interval_query usage = {"samples", .measure = "sum(weight_ns)", "util", NS_PER_S};
	if (!facts_load(request->model, &facts, err) ||
	    ((action_has(request, "util") || (!detail && !frequency)) &&
	     !intervals_write_cpus(request, usage, INTERVAL_USED, out, err)) ||
	    (detail && !write_detail(request, &facts, out, err)))
		return false;
	if (frequency)
		write_frequency(request, &facts, out);
	return true;
}

static const struct action_option options[] = {
        ACTION_RANGE,
        {"util", "[SECONDS]", "each CPU's use in each interval (the default; 1 s)"},
        {"detail", NULL, "by process and module; with -symbols, by function"},
        {"freq", NULL, "the sampling interval, in 100 ns, and frequency"},
        {0},
};

const struct action profile_action = {"profile", "CPU time, from samples", options, .run = run};
