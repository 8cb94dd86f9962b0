#include "support/answers.h"

#include <inttypes.h>

#include "query/sql.h"

static char *format_result(const struct result *result)
{
	struct buffer text = {0};
	SCOPED(buffer) struct buffer scratch = {0};
	for (size_t row = 0; row < result->row_count; row++) {
		for (size_t column = 0; column < result->columns.count; column++) {
			struct value value = value_spell(result->model, result_get(result, row, column), &scratch);
			if (value.kind == VALUE_INTEGER)
				buffer_printf(&text, "%" PRId64, value.integer);
			else if (value.kind == VALUE_REAL)
				buffer_printf(&text, "%.10g", value.real);
			else
				buffer_add_text(&text, value.kind ? value.text : "NULL");
			buffer_add_char(&text, column + 1 < result->columns.count ? '|' : '\n');
		}
	}
	return buffer_text(&text);
}

static char *format_error(const struct error *err)
{
	return mem_printf("%s: %s", err->usage ? "usage" : "error", err->text);
}

char *sql_answer(struct model *model, struct range range, const char *query)
{
	SCOPED(result) struct result *result = NULL;
	struct error err;
	return sql_run(model, query, range, &result, &err) ? format_result(result) : format_error(&err);
}

char *pivot_answer(struct model *model, const struct pivot *pivot)
{
	SCOPED(result) struct result *result = NULL;
	struct error err;
	return pivot_run(model, pivot, &result, &err) ? format_result(result) : format_error(&err);
}

struct rows rows_of(struct model *model, const char *table, struct range range)
{
	const struct table_decl *decl;
	struct rows rows;
	struct error err;
	if (!table_decl_find(table, &decl, &err) || !rows_open(model, decl, range, all_columns(decl), &rows, &err))
		abort();
	return rows;
}

unsigned column_of(const struct rows *rows, const char *name)
{
	int column = column_decl_index(rows->table->decl, name);
	assert_true(column >= 0);
	return column;
}
