#include "server/json.h"

#include "base/decimal.h"
#include "report/cell.h"

#define LARGEST_EXACT_DOUBLE (1LL << 53)

static void begin(struct buffer *out, const char *name)
{
	if (out->count && out->items[out->count - 1] != '{' && out->items[out->count - 1] != '[')
		buffer_add_char(out, ',');
	if (!name)
		return;
	buffer_add_char(out, '"');
	buffer_add_text(out, name);
	buffer_add_text(out, "\":");
}

void json_open_object(struct buffer *out, const char *name)
{
	begin(out, name);
	buffer_add_char(out, '{');
}

void json_close_object(struct buffer *out)
{
	buffer_add_char(out, '}');
}

void json_open_array(struct buffer *out, const char *name)
{
	begin(out, name);
	buffer_add_char(out, '[');
}

void json_close_array(struct buffer *out)
{
	buffer_add_char(out, ']');
}

void json_add_flag(struct buffer *out, const char *name, bool flag)
{
	begin(out, name);
	buffer_add_text(out, flag ? "true" : "false");
}

void json_add_text(struct buffer *out, const char *name, const char *text)
{
	json_add_value(out, name, NULL, value_text(string_of(text)));
}

static inline char *put_integer(char *at, int64_t integer)
{
	// Most are percentages, whose length no branch predicts.
	if (integer >= 0 && integer < 100) {
		unsigned tens = (unsigned)integer / 10;
		at[0] = (char)('0' + tens);
		at[tens > 0] = (char)('0' + integer - 10 * tens);
		return at + 1 + (tens > 0);
	}
	if (integer >= 0)
		return put_decimal(at, integer);
	if (integer == MISSING)
		return mempcpy(at, "null", strlen("null"));
	*at = '-';
	return put_decimal(at + 1, -integer);
}

void json_add_integer(struct buffer *out, const char *name, int64_t integer)
{
	begin(out, name);
	vec_reserve(out, DECIMAL_MOST_BYTES + 1);
	out->count = put_integer(out->items + out->count, integer) - out->items;
}

void json_add_integers(struct buffer *out, const char *name, const int64_t *integers, size_t count)
{
	json_open_array(out, name);
	vec_reserve(out, count * (DECIMAL_MOST_BYTES + 2));
	char *at = out->items + out->count;
	for (size_t i = 0; i < count; i++) {
		at = put_integer(at, integers[i]);
		*at++ = ',';
	}
	out->count = at - out->items - (count > 0);
	json_close_array(out);
}

void json_add_value(struct buffer *out, const char *name, const struct model *model, struct value value)
{
	begin(out, name);
	bool big = value.kind == VALUE_INTEGER &&
	           (value.integer >= LARGEST_EXACT_DOUBLE || value.integer <= -LARGEST_EXACT_DOUBLE);
	buffer_add_text(out, big ? "{\"big\":\"" : "");
	cell_add_exact(out, model, value, SYNTAX_JSON);
	buffer_add_text(out, big ? "\"}" : "");
}

void json_add_step(struct buffer *out, const char *name, const struct rows *rows, struct step step)
{
	SCOPED(buffer) struct buffer text = {0};
	step_format(rows->model, rows->table->decl, step, &text);
	json_add_text(out, name, buffer_text(&text));
}

void json_add_path(struct buffer *out, const char *name, const struct rows *rows, struct steps steps)
{
	JSON_ARRAY(out, name)
		for (size_t i = 0; i < steps.count; i++)
			json_add_step(out, NULL, rows, steps.items[i]);
}

void json_add_heading(struct buffer *out, const char *column, enum column_type type)
{
	JSON_OBJECT(out, NULL) {
		json_add_text(out, "name", column);
		json_add_text(out, "type", column_type_name(type));
	}
}

void json_add_members(struct buffer *out, const struct result *result, size_t row)
{
	for (size_t column = 0; column < result->columns.count; column++)
		json_add_value(out, result->columns.items[column].name, result->model, result_get(result, row, column));
}

void json_add_sheet(struct buffer *out, const char *name, const struct result *result)
{
	JSON_OBJECT(out, name) {
		JSON_ARRAY(out, "columns")
			VEC_FOR(column, &result->columns)
				json_add_heading(out, column->name, column->type);
		JSON_ARRAY(out, "rows")
			for (size_t row = 0; row < result->row_count; row++)
				JSON_ARRAY(out, NULL)
					for (size_t column = 0; column < result->columns.count; column++)
						json_add_value(out, NULL, result->model,
						               result_get(result, row, column));
		json_add_integer(out, "row_count", (int64_t)result->full_row_count);
	}
}
