#include "report/transition.h"

#include "base/text.h"
#include "query/sql.h"
#include "report/sheet.h"
#include "report/usage.h"

#define FIELD(name) "iif(json_valid(fields), fields ->> '" name "', NULL)"
#define RESULT \
	"iif(unfinished, 'unfinished', nullif(nullif(nullif(" FIELD("result") ", 0), 'success'), 'done')) AS result"
#define FROM " FROM boot WHERE "
#define SLOWEST " ORDER BY duration_ns DESC, time_ns"

enum {
	MOST_MEASURED_PHASES = 64 // each takes a pass over the trace
};

static const char *const queries[] = {
        [PART_phase] = "SELECT name AS phase, time_ns, duration_ns" FROM "kind = 'phase' ORDER BY time_ns",
        [PART_unit] = "SELECT name AS unit, action, time_ns, duration_ns, " RESULT FROM
                      "kind = 'unit' AND (duration_ns > 0 OR unfinished)" SLOWEST,
        [PART_chain] = "SELECT name AS unit, time_ns, duration_ns" FROM
                       "kind = 'unit' AND " FIELD("critical") " ORDER BY time_ns, duration_ns",
        [PART_step] = "SELECT name AS step, time_ns, duration_ns" FROM "kind = 'step'" SLOWEST,
        [PART_initcall] = "SELECT name, kind, " FIELD("module") " AS module, time_ns, duration_ns, " RESULT FROM
                                                                "kind IN ('initcall', 'module')" SLOWEST,
        [PART_device] = "SELECT name AS device, action, " FIELD(
                "driver") " AS driver, time_ns, duration_ns, " RESULT FROM "kind = 'device'" SLOWEST,
};

static void add_usage_columns(struct result *result)
{
	result_add_column(result, "cpu_ns", TYPE_DURATION);
	result_add_column(result, "disk_ns", TYPE_DURATION);
	result_add_column(result, "read", TYPE_BYTES);
	result_add_column(result, "written", TYPE_BYTES);
}

static void add_usage(struct result *result, const struct usages *usages, struct usage usage)
{
	result_add(result, value_integer(usages->has_cpu ? usage.cpu_ns : MISSING));
	result_add(result, value_integer(usages->has_disk ? usage.disk_ns : MISSING));
	result_add(result, value_integer(usages->has_disk ? usage.read_bytes : MISSING));
	result_add(result, value_integer(usages->has_disk ? usage.written_bytes : MISSING));
}

static struct result *list_programs(struct model *model, const struct usages *usages)
{
	struct result *result = result_create(model);
	result_add_column(result, "process", TYPE_TEXT);
	result_add_column(result, "processes", TYPE_COUNT);
	add_usage_columns(result);
	VEC_FOR(program, &usages->programs) {
		result_add(result, value_text(string_of(program->name)));
		result_add(result, value_integer(program->processes));
		add_usage(result, usages, *program);
	}
	return result;
}

// A phase has what all processes used in it, and a unit what its own used in the whole range.
static bool add_usages(const struct result *rows, const struct usages *of_range, struct result *result,
                       struct error *err)
{
	VEC_FOR(column, &rows->columns)
		result_add_column(result, column->name, column->type);
	add_usage_columns(result);
	for (size_t row = 0; row < rows->row_count; row++) {
		for (size_t column = 0; column < rows->columns.count; column++) {
			struct value value = result_get(rows, row, column);
			result_add(result,
			           value.kind == VALUE_TEXT ? result_keep(result, value.text, value.length) : value);
		}
		int64_t start_ns = sheet_integer(rows, row, "time_ns");
		struct range phase = {start_ns, start_ns + sheet_integer(rows, row, "duration_ns")};
		SCOPED(usages) struct usages own = {0};
		if (of_range)
			add_usage(result, of_range, usages_of_unit(of_range, sheet_text(rows, row, "unit")));
		else if (row >= MOST_MEASURED_PHASES || !phase.to_ns || usages_find(rows->model, phase, &own, err))
			add_usage(result, &own, own.total);
		else
			return false;
	}
	return true;
}

bool transition_rows(struct model *model, struct range range, enum transition_part part, struct result **result_out,
                     struct error *err)
{
	SCOPED(usages) struct usages usages = {0};
	bool by_process = part == PART_unit || part == PART_chain || part == PART_process;
	if (by_process && !usages_find(model, range, &usages, err))
		return false;
	if (part == PART_process) {
		*result_out = list_programs(model, &usages);
		return true;
	}
	if (!by_process && part != PART_phase)
		return sql_run(model, queries[part], range, result_out, err);
	SCOPED(result) struct result *rows = NULL, *result = result_create(model);
	if (!sql_run(model, queries[part], range, &rows, err) ||
	    !add_usages(rows, by_process ? &usages : NULL, result, err))
		return false;
	*result_out = MOVE(result);
	return true;
}

static bool is_named(const struct result *phases, size_t row, const char *name)
{
	struct string own = sheet_text(phases, row, "phase");
	return own.text && !strcmp(own.text, name);
}

int64_t transition_time_until(const struct result *phases, const char *name)
{
	for (size_t row = 0; row < phases->row_count; row++)
		if (is_named(phases, row, name))
			return sheet_integer(phases, row, "time_ns") - sheet_integer(phases, 0, "time_ns");
	return MISSING;
}

int64_t transition_time_in(const struct result *phases, const char *name)
{
	int64_t total_ns = MISSING;
	for (size_t row = 0; row < phases->row_count; row++)
		if (is_named(phases, row, name))
			total_ns = MIN(MAX(total_ns, 0) + sheet_integer(phases, row, "duration_ns"),
			               phases->model->end_ns);
	return total_ns;
}
