#include "report/grouped.h"

#include "import/import.h"
#include "report/facts.h"
#include "report/glance.h"
#include "report/sheet.h"

enum {
	TEXT_STACK_ROWS = 10
};

static void write_stack(const struct sheet *sheet, size_t row, struct output *out)
{
	glance_write(sheet->context, sheet_integer(sheet->result, row, "stack"), "in", out);
	output_end_line(out);
}

static bool lists_any(const char *list, const char *names)
{
	SCOPED(mem) char *padded = mem_printf(",%s,", list);
	for (size_t length; *names; names += length + (names[length] == ',')) {
		length = strcspn(names, ",");
		SCOPED(mem) char *name = mem_printf(",%.*s,", (int)length, names);
		if (strstr(padded, name))
			return true;
	}
	return false;
}

bool grouped_explain_nothing(const struct request *request, const char *sources, struct output *out, struct error *err)
{
	SCOPED(facts) struct facts facts = {0};
	if (!facts_load(request->model, &facts, err))
		return false;
	const char *recorded = facts_text(&facts, "sources");
	bool is_narrowed = request->where || request->range_text;
	if (facts_text(&facts, FACT_FORMAT) && !is_narrowed)
		output_paragraph(out, INK_PLAIN, "This file has no such events: its summary says what it has.");
	else if (!facts_text(&facts, FACT_FORMAT) && recorded && sources && !lists_any(recorded, sources))
		output_paragraph(out, INK_PLAIN, "This was not recorded. To have it, record with -e %.*s.",
		                 (int)strcspn(sources, ","), sources);
	else
		output_paragraph(out, INK_PLAIN, "There are no such events in %s.",
		                 is_narrowed ? "what was chosen" : "this trace");
	return true;
}

static void make_percents(const struct request *request, struct result *result)
{
	for (size_t index = 0; index < result->columns.count; index++) {
		struct result_column *column = &result->columns.items[index];
		const char *ending = strrchr(column->name, '_');
		if (!ending || strcmp(ending, "_percent") != 0)
			continue;
		double whole = column->type == TYPE_DURATION ? (double)MAX(request_duration_ns(request), 1) : 1;
		*column = (struct result_column){column->name, TYPE_PERCENT};
		for (size_t row = 0; row < result->row_count; row++) {
			struct value *cell = &result->cells.items[row * result->columns.count + index];
			if (cell->kind != VALUE_NULL)
				*cell = value_real(
				        100 * (cell->kind == VALUE_REAL ? cell->real : (double)cell->integer) / whole);
		}
	}
}

bool grouped_run(const struct request *request, const char *table, const char *sources, const struct grouping *grouping,
                 struct output *out, struct error *err)
{
	struct pivot pivot = {request_selection(request, table), grouping->group, grouping->show,
	                      request->options[OPTION_SORT] ? request->options[OPTION_SORT] : grouping->sort};
	SCOPED(mem) char *both = grouping->where ? request_condition(request, grouping->where) : NULL;
	pivot.from.where = both ? both : request->where;
	bool by_stack = grouping->group && strstr(grouping->group, "stack");
	size_t limit = limit_rows(request->limit, out, by_stack ? TEXT_STACK_ROWS : DEFAULT_TEXT_ROWS);
	pivot.limit = limit == SIZE_MAX ? 0 : limit;
	SCOPED(result) struct result *result = NULL;
	if (!pivot_run(request->model, &pivot, &result, err))
		return false;
	if (!result->row_count && out->format == FORMAT_TEXT)
		return grouped_explain_nothing(request, sources, out, err);
	make_percents(request, result);

	struct glance glance = by_stack ? glance_over(request->model) : (struct glance){0};
	SCOPED(buffer) struct buffer names = {0};
	const char *columns = grouping->columns || out->format != FORMAT_TEXT
	                              ? grouping->columns
	                              : sheet_filled_columns(result, NULL, &names);
	sheet_write(&(struct sheet){result, .columns = columns, .plain_headings = true, .context = &glance,
	                            .details = by_stack ? write_stack : NULL},
	            out);
	glance_cleanup(&glance);
	return true;
}
