#include "query/result.h"

#include <inttypes.h>
#include <stdio.h>

#include "model/plain_weights.h"
#include "model/stacks.h"

// Only the plain way of writing an integer counts, so that text such as "007" is not changed.
static struct value integer_or_text(struct string text)
{
	char again[24];
	int64_t integer = strtoll(text.text, NULL, 10);
	snprintf(again, sizeof(again), "%" PRId64, integer);
	return integer != MISSING && !strcmp(again, text.text) ? value_integer(integer) : value_text(text);
}

struct value value_of(const struct model *model, enum column_type type, int64_t raw)
{
	if (raw == MISSING)
		return value_integer(MISSING);
	switch (type) {
	case TYPE_TEXT:
		return value_text(model_text(model, raw));
	case TYPE_ANY:
		return integer_or_text(model_known_text(model, raw));
	case TYPE_REAL:
		return value_simplest(real_from_raw(raw));
	case TYPE_ADDRESS:
		return (struct value){.kind = VALUE_ADDRESS, .integer = raw};
	case TYPE_STACK:
		return (struct value){.kind = VALUE_STACK, .integer = raw};
	default:
		return value_integer(raw);
	}
}

struct value value_spell(const struct model *model, struct value value, struct buffer *scratch)
{
	scratch->count = 0;
	if (value.kind == VALUE_ADDRESS)
		buffer_printf(scratch, "0x%" PRIx64, (uint64_t)value.integer);
	else if (value.kind == VALUE_STACK)
		path_format(model, value.integer, scratch);
	else
		return value;
	return value_text((struct string){buffer_text(scratch), scratch->count});
}

struct value result_get(const struct result *result, size_t row, size_t column)
{
	if (!result->listed.count)
		return result->cells.items[row * result->columns.count + column];
	int64_t raw = rows_get(&result->list, result->listed.items[column], row);
	return value_of(result->model, result->columns.items[column].type, raw);
}

struct result *result_create(struct model *model)
{
	struct result *result = mem_zalloc(sizeof(*result));
	result->model = model;
	return result;
}

void result_add_column(struct result *result, const char *name, enum column_type type)
{
	vec_push(&result->columns,
	         (struct result_column){result_keep(result, name, strlen(name)).text, shown_type(result->model, type)});
}

void result_add(struct result *result, struct value value)
{
	vec_push(&result->cells, value);
	if (result->cells.count == (result->row_count + 1) * result->columns.count) {
		result->row_count++;
		result->full_row_count = MAX(result->full_row_count, result->row_count);
	}
}

struct value result_keep(struct result *result, const char *text, size_t length)
{
	return value_text(strings_get(&result->texts, strings_intern(&result->texts, text, length)));
}

void result_free(struct result *result)
{
	vec_free(&result->columns);
	vec_free(&result->cells);
	rows_cleanup(&result->list);
	vec_free(&result->listed);
	strings_cleanup(&result->texts);
	free(result);
}
