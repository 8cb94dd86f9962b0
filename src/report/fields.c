#include "report/fields.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/decimal.h"
#include "model/stacks.h"
#include "report/sheet.h"

static bool starts_line(const struct buffer *line)
{
	return !line->count || line->items[line->count - 1] == '\n';
}

static void add_aligned(struct buffer *line, struct string text, int width, bool first)
{
	bool quoted = text.length && *text.text == '"';
	buffer_add(line, ", ", first ? 0 : quoted ? 1 : 2);
	if (!quoted && text.length < (size_t)width)
		text_add_spaces(line, width - text.length);
	buffer_add(line, text.text, text.length);
}

static void add_text(struct buffer *line, struct string text, int width, bool first)
{
	SCOPED(buffer) struct buffer one_line = {0};
	SCOPED(buffer) struct buffer cell = {0};
	text_escape(&one_line, text, SYNTAX_TERMINAL);
	if (one_line.count)
		text_add_value(&cell, string_in(&one_line), SYNTAX_CSV);
	add_aligned(line, string_in(&cell), MAX(width, 1), first);
}

void field_add_text(struct buffer *line, struct string text, int width)
{
	add_text(line, text, width, starts_line(line));
}

void field_append_text(struct buffer *line, struct string text, int width)
{
	add_text(line, text, width, false);
}

void field_add_plain(struct buffer *line, struct string text)
{
	for (size_t done = 0; done < text.length;) {
		struct string part = {text.text + done, MIN(strcspn(text.text + done, ",;\"") + 1, text.length - done)};
		buffer_add(line, "'", text_is_formula(part));
		// A quote would open a cell that ends inside a later one, whose text would then count as cells.
		bool ends_in_quote = part.text[part.length - 1] == '"';
		text_escape(line, (struct string){part.text, part.length - ends_in_quote}, SYNTAX_TERMINAL);
		buffer_add_text(line, ends_in_quote ? "\\x22" : "");
		done += part.length;
	}
}

void field_add_integer(struct buffer *line, int64_t value, int width)
{
	char digits[1 + DECIMAL_MOST_BYTES] = "-";
	value = value == MISSING ? -1 : value;
	char *end = put_decimal(digits + (value < 0), llabs(value));
	add_aligned(line, (struct string){digits, end - digits}, width, starts_line(line));
}

void field_add_process(struct buffer *line, struct string name, int64_t pid)
{
	SCOPED(mem) char *text = mem_printf("%s (%4" PRId64 ")", name.text ? name.text : "Unknown", MAX(pid, -1));
	field_add_text(line, string_of(text), PROCESS_WIDTH);
}

void field_add_function(struct buffer *line, struct string module, struct string function, int width)
{
	SCOPED(mem)
	char *text = mem_printf("%s!%s", module.text ? module.text : UNKNOWN_NAME,
	                        function.text ? function.text : UNKNOWN_NAME);
	field_add_text(line, string_of(text), width);
}

void field_add_percent(struct buffer *line, int64_t part, int64_t whole, int width)
{
	char text[32];
	snprintf(text, sizeof(text), "%.2f", whole > 0 && part > 0 ? 100.0 * (double)part / (double)whole : 0);
	add_aligned(line, string_of(text), width, starts_line(line));
}

static void add_hex(struct buffer *line, struct value value, int width)
{
	char text[32];
	snprintf(text, sizeof(text), "0x%0*" PRIx64, MIN(width - 2, 16), value.kind ? value.integer : 0);
	add_aligned(line, string_of(text), width, starts_line(line));
}

static int width_of(const struct field *field)
{
	return MAX(field->width, (int)strlen(field->heading));
}

static int64_t integer_of(struct value value)
{
	return value.kind == VALUE_INTEGER ? value.integer : value.kind == VALUE_REAL ? (int64_t)value.real : MISSING;
}

static void add_plain(struct buffer *line, struct value value, enum column_type type, int width)
{
	if (value.kind == VALUE_TEXT || type == TYPE_TEXT)
		field_add_text(line, value.kind ? (struct string){value.text, value.length} : string_of("Unknown"),
		               width);
	else if (type == TYPE_ADDRESS)
		add_hex(line, value, width);
	else if (type == TYPE_TIME || type == TYPE_DURATION)
		field_add_integer(line, microseconds(integer_of(value)), width);
	else
		field_add_integer(line, integer_of(value), width);
}

static void add_field(const struct field_table *table, const struct field *field, size_t row, struct buffer *line)
{
	const struct result *result = table->result;
	int width = width_of(field);
	size_t index = sheet_column(result, field->column);
	if (field->shape == FIELD_FIXED || index == result->columns.count) {
		field_add_text(line, string_of(field->shape == FIELD_FIXED ? field->column : "-1"), width);
		return;
	}
	const struct result_column *column = &result->columns.items[index];
	struct value value = result_get(result, row, index);
	if (field->shape == FIELD_HEX)
		add_hex(line, value, width);
	else if ((field->shape == FIELD_START || field->shape == FIELD_END) && !value.kind)
		field_add_text(line, string_of(field->shape == FIELD_START ? "MIN" : "MAX"), width);
	else if (field->shape == FIELD_PROCESS)
		field_add_process(line, sheet_text(result, row, field->column),
		                  integer_of(sheet_value(result, row, field->second)));
	else if (field->shape == FIELD_FUNCTION)
		field_add_function(line, sheet_text(result, row, field->column), sheet_text(result, row, field->second),
		                   width);
	else if (field->shape == FIELD_PERCENT)
		field_add_percent(line, integer_of(value), table->whole ? table->whole : integer_of(column->total),
		                  width);
	else
		add_plain(line, value, column->type, width);
}

void fields_write_headings(const struct field *fields, struct output *out)
{
	for (const struct field *field = fields; field->heading; field++)
		field_add_text(&out->pending, string_of(field->heading), width_of(field));
	output_end_line(out);
}

void fields_add_row(const struct field_table *table, size_t row, struct buffer *line)
{
	for (const struct field *field = table->fields; field->heading; field++)
		add_field(table, field, row, line);
}

void fields_write_row(const struct field_table *table, size_t row, struct output *out)
{
	fields_add_row(table, row, &out->pending);
	output_end_line(out);
}

void fields_write(const struct field_table *table, struct output *out)
{
	fields_write_headings(table->fields, out);
	for (size_t row = 0; row < table->result->row_count && !out->write_errno; row++)
		fields_write_row(table, row, out);
}

void fields_write_stack(const struct model *model, uint32_t path, struct output *out)
{
	if (!path)
		fields_print(out, "[no stack]");
	for (; path; path = model->stacks->paths.items[path].parent) {
		field_add_text(&out->pending, path_label(model, path), 0);
		output_end_line(out);
	}
}

void fields_print(struct output *out, const char *format, ...)
{
	char line[1024];
	va_list args;
	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	buffer_add_text(&out->pending, line);
	output_end_line(out);
}
