#include "cli/analysis.h"
#include "query/pivot.h"
#include "report/sheet.h"

static void add_text(struct result *result, const char *text)
{
	result_add(result, value_text(string_of(text)));
}

static void list_columns(const struct table_decl *decl, struct result *result)
{
	static const char *const names[] = {"column", "type", "unit", "about"};
	for (size_t i = 0; i < COUNT_OF(names); i++)
		result_add_column(result, names[i], TYPE_TEXT);
	for (const struct column_decl *column = decl->columns; column < decl->columns + decl->column_count; column++) {
		add_text(result, column->name);
		add_text(result, column_type_name(column->type));
		add_text(result, column_type_unit(column->type));
		add_text(result, column->about);
	}
}

static bool list_tables(struct range range, struct result *result, struct error *err)
{
	result_add_column(result, "table", TYPE_TEXT);
	result_add_column(result, "rows", TYPE_COUNT);
	result_add_column(result, "about", TYPE_TEXT);
	result_add_column(result, "columns", TYPE_TEXT);
	SCOPED(buffer) struct buffer names = {0};
	for (size_t i = 0; i < table_decl_count; i++) {
		const struct table_decl *decl = table_decls[i];
		SCOPED(result) struct result *count = NULL;
		if (!pivot_run(result->model, &(struct pivot){{decl->name, range}, .show = "count"}, &count, err))
			return false;
		names.count = 0;
		for (size_t column = 0; column < decl->column_count; column++)
			buffer_printf(&names, "%s%s", column ? " " : "", decl->columns[column].name);
		add_text(result, decl->name);
		result_add(result, value_integer(count->row_count ? sheet_integer(count, 0, "count") : 0));
		add_text(result, decl->about);
		result_add(result, result_keep(result, names.items, names.count));
	}
	return true;
}

// Under the row, where there is room for all of it.
static void write_wrapped(const struct sheet *sheet, size_t row, struct output *out)
{
	out->margin = 4;
	output_paragraph(out, INK_FAINT, "%s", sheet_text(sheet->result, row, sheet->context).text);
	out->margin = 0;
}

static bool write_tables(struct analysis *analysis, struct error *err)
{
	const struct table_decl *decl = NULL;
	if ((analysis->argument && !table_decl_find(analysis->argument, &decl, err)) || !analysis_open(analysis, err))
		return false;
	SCOPED(result) struct result *result = result_create(analysis->model);
	if (decl) {
		if (!table_discover(analysis->model, decl, NULL, err))
			return false;
		list_columns(table_decl_in(analysis->model, decl), result);
		sheet_write(&(struct sheet){result, .columns = "column type about", .wrap = true}, &analysis->out);
		return true;
	}
	if (!list_tables(analysis->range, result, err))
		return false;
	sheet_write(&(struct sheet){result, .columns = "table rows about", .wrap = true, .details = write_wrapped,
	                            .context = "columns"},
	            &analysis->out);
	return true;
}

static int run(const struct command *command, int argc, char **argv)
{
	return analysis_main(command, &(struct analysis_command){NULL, NULL, write_tables}, argc, argv);
}

const struct command tables_command = {
        .name = "tables",
        .summary = "List a trace's tables, or describe one's columns",
        .help = "Usage: wholetrace tables FILE [TABLE] [OPTIONS]\n\n" ANALYSIS_HELP,
        .run = run,
};
