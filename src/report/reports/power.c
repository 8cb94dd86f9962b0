#include "report/cell.h"
#include "report/facts.h"
#include "report/readings.h"
#include "report/sheet.h"

#define METERS \
	"name LIKE 'cpu.%' OR name LIKE 'energy.%' OR name LIKE 'battery.%' OR name LIKE 'mains.%' OR " \
	"name LIKE 'temperature.%'"

enum {
	BY_STATE,
	BY_CPU,
	BY_METER
};

static const char *const groupings[] = {"state", "cpu", "meter", NULL};

// Adds to each row the share that it has of its CPUs' time.
static void write_stays(const struct request *request, const struct result *stays, int64_t cpu_count,
                        struct output *out)
{
	SCOPED(result) struct result *result = result_create(request->model);
	VEC_FOR(column, &stays->columns)
		result_add_column(result, column->name, column->type);
	result_add_column(result, "time_percent", TYPE_PERCENT);
	for (size_t row = 0; row < stays->row_count; row++) {
		for (size_t column = 0; column < stays->columns.count; column++)
			result_add(result, result_get(stays, row, column));
		result_add(result, cpu_count > 0 ? cell_percent(sheet_integer(stays, row, "idle_ns") / cpu_count,
		                                                request_duration_ns(request))
		                                 : (struct value){0});
	}
	result->full_row_count = stays->full_row_count;
	sheet_write(&(struct sheet){result, .plain_headings = true}, out);
}

static bool run_idle(const struct request *request, struct output *out, struct error *err)
{
	struct grouping grouping = {request->by == BY_CPU ? "cpu, state" : "state",
	                            "count as entries, avg(duration_ns) as mean_ns, max(duration_ns) as longest_ns, "
	                            "sum(duration_ns) as idle_ns"};
	const char *sort = request->options[OPTION_SORT];
	size_t limit = limit_rows(request->limit, out, 10 * DEFAULT_TEXT_ROWS);
	struct pivot pivot = {request_selection(request, "cpu_idle"), grouping.group, grouping.show,
	                      sort || request->by != BY_CPU ? sort : "cpu, state", limit == SIZE_MAX ? 0 : limit};
	SCOPED(result) struct result *stays = NULL;
	SCOPED(facts) struct facts facts = {0};
	if (!pivot_run(request->model, &pivot, &stays, err) || !facts_load(request->model, &facts, err))
		return false;
	if (!stays->row_count && out->format == FORMAT_TEXT)
		return grouped_run(request, "cpu_idle", "power", &grouping, out, err);
	write_stays(request, stays, request->by == BY_CPU ? 1 : facts_integer(&facts, "cpus"), out);
	return true;
}

static bool run(const struct request *request, struct output *out, struct error *err)
{
	if (request->by == BY_METER)
		return courses_write(request, METERS, "power", out, err);
	if (!run_idle(request, out, err))
		return false;
	// Asked for nothing in particular, text goes on to the meters.
	if (out->format != FORMAT_TEXT || request->options[OPTION_BY] || request->where ||
	    request->options[OPTION_SORT])
		return true;
	SCOPED(vec) struct courses courses = {0};
	if (!courses_read(request, METERS, &courses, err))
		return false;
	if (courses.count)
		output_end_line(out);
	return !courses.count || courses_write(request, METERS, "power", out, err);
}

const struct report power_report = {
        .help = "idle states, frequency, energy, batteries and temperatures",
        .options = TAKES(BY) | TAKES(WHERE) | TAKES(SORT) | TAKES(LIMIT),
        .groupings = groupings,
        .run = run,
};
