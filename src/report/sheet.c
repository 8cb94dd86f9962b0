#include "report/sheet.h"

#include "base/units.h"
#include "report/cell.h"

enum {
	GAP = 2,
	NARROWEST_TEXT = 12, // text is not cut further than this to make room
	NARROWEST_NAME = 20, // nor a report's longest text, while there are figures to give up
	KEPT_FIGURES = 2,
	WIDEST_PADDING = 60, // where lines may be of any length, one long name does not widen every row
	MEASURED_ROWS = 100000,
};

struct text_column {
	size_t index;
	size_t width, least_width;
	bool is_text, is_figure;
	enum cut cut;
	char *heading;
};

struct layout {
	const struct sheet *sheet;
	VEC(struct text_column) columns;
	size_t shown; // the columns after these did not fit
	struct buffer cell;
};

static void layout_cleanup(struct layout *layout)
{
	VEC_FOR(column, &layout->columns)
		free(column->heading);
	vec_free(&layout->columns);
	buffer_cleanup(&layout->cell);
}

static size_t row_count(const struct sheet *sheet)
{
	return sheet->rows ? sheet->row_count : sheet->result->row_count;
}

static size_t row_at(const struct sheet *sheet, size_t position)
{
	return sheet->rows ? sheet->rows[position] : position;
}

const char *sheet_filled_columns(const struct result *result, bool (*is_blank)(struct value value, const char *column),
                                 struct buffer *names)
{
	for (size_t column = 0; column < result->columns.count; column++) {
		const char *name = result->columns.items[column].name;
		bool is_filled = false;
		for (size_t row = 0; row < result->row_count && !is_filled; row++) {
			struct value value = result_get(result, row, column);
			is_filled = value.kind != VALUE_NULL && !(is_blank && is_blank(value, name));
		}
		if (is_filled)
			buffer_printf(names, "%s%s", names->count ? " " : "", name);
	}
	return names->count ? buffer_text(names) : NULL;
}

size_t sheet_column(const struct result *result, const char *name)
{
	size_t index = 0;
	while (index < result->columns.count && strcmp(result->columns.items[index].name, name) != 0)
		index++;
	return index;
}

struct value sheet_value(const struct result *result, size_t row, const char *name)
{
	size_t index = sheet_column(result, name);
	return index < result->columns.count ? result_get(result, row, index) : (struct value){0};
}

int64_t sheet_integer(const struct result *result, size_t row, const char *name)
{
	struct value value = sheet_value(result, row, name);
	return value.kind == VALUE_INTEGER || value.kind == VALUE_STACK ? value.integer : 0;
}

struct string sheet_text(const struct result *result, size_t row, const char *name)
{
	struct value value = sheet_value(result, row, name);
	return value.kind == VALUE_TEXT ? (struct string){value.text, value.length} : (struct string){0};
}

static void write_csv(const struct sheet *sheet, struct output *out)
{
	const struct result *result = sheet->result;
	SCOPED(cell_cache) struct cell_cache cache = {0};
	for (size_t i = 0; i < result->columns.count; i++) {
		text_add_value(&out->pending, string_of(result->columns.items[i].name), SYNTAX_CSV);
		buffer_add_char(&out->pending, i + 1 < result->columns.count ? ',' : '\n');
	}
	for (size_t position = 0; position < row_count(sheet) && !out->write_errno; position++) {
		for (size_t i = 0; i < result->columns.count; i++) {
			struct value value = result_get(result, row_at(sheet, position), i);
			// Readers skip an empty line.
			if (value.kind == VALUE_NULL && result->columns.count == 1)
				value = value_text(string_of(""));
			cell_add_cached(&out->pending, &cache, result->model, value, SYNTAX_CSV);
			buffer_add_char(&out->pending, i + 1 < result->columns.count ? ',' : '\n');
		}
		output_drain(out);
	}
}

// Key `i` gets id `i + 1`. SQL lets two columns have one name, which JSON and XML do not.
static void make_keys(const struct result *result, enum format format, struct strings *keys)
{
	SCOPED(buffer) struct buffer key = {0};
	for (size_t i = 0; i < result->columns.count; i++) {
		for (unsigned repeat = 1; keys->all.count == i; repeat++) {
			key.count = 0;
			struct string name = string_of(result->columns.items[i].name);
			buffer_add_char(&key, format == FORMAT_XML ? ' ' : '"');
			if (format == FORMAT_XML)
				cell_add_attribute_name(&key, name);
			else
				text_escape(&key, name, SYNTAX_JSON);
			if (repeat > 1)
				buffer_printf(&key, "_%u", repeat);
			buffer_add_text(&key, format == FORMAT_XML ? "=\"" : "\":");
			strings_intern(keys, key.items, key.count);
		}
	}
}

static void write_json(const struct sheet *sheet, struct output *out)
{
	const struct result *result = sheet->result;
	SCOPED(cell_cache) struct cell_cache cache = {0};
	SCOPED(strings) struct strings keys = {0};
	make_keys(result, FORMAT_JSON, &keys);
	buffer_add_char(&out->pending, '[');
	for (size_t position = 0; position < row_count(sheet) && !out->write_errno; position++) {
		buffer_add_text(&out->pending, position ? ",\n{" : "\n{");
		for (size_t i = 0; i < result->columns.count; i++) {
			struct string key = strings_get(&keys, i + 1);
			buffer_add(&out->pending, ",", i > 0);
			buffer_add(&out->pending, key.text, key.length);
			cell_add_cached(&out->pending, &cache, result->model,
			                result_get(result, row_at(sheet, position), i), SYNTAX_JSON);
		}
		buffer_add_char(&out->pending, '}');
		output_drain(out);
	}
	buffer_add_text(&out->pending, "\n]\n");
}

static void write_xml(const struct sheet *sheet, struct output *out)
{
	const struct result *result = sheet->result;
	SCOPED(cell_cache) struct cell_cache cache = {0};
	SCOPED(strings) struct strings keys = {0};
	make_keys(result, FORMAT_XML, &keys);
	buffer_add_text(&out->pending, XML_ROWS_START);
	for (size_t position = 0; position < row_count(sheet) && !out->write_errno; position++) {
		buffer_add_text(&out->pending, "<row");
		for (size_t i = 0; i < result->columns.count; i++) {
			struct value value = result_get(result, row_at(sheet, position), i);
			if (value.kind == VALUE_NULL)
				continue;
			struct string key = strings_get(&keys, i + 1);
			buffer_add(&out->pending, key.text, key.length);
			cell_add_cached(&out->pending, &cache, result->model, value, SYNTAX_XML);
			buffer_add_char(&out->pending, '"');
		}
		buffer_add_text(&out->pending, "/>\n");
		output_drain(out);
	}
	buffer_add_text(&out->pending, XML_ROWS_END);
}

static char *make_heading(const struct sheet *sheet, const struct result_column *column)
{
	struct buffer heading = {0};
	text_escape(&heading, string_of(column->name), SYNTAX_TERMINAL);
	char *text = buffer_text(&heading);
	if (!sheet->plain_headings)
		return text;
	char *suffix = strrchr(text, '_');
	if (suffix && !strcmp(suffix, "_ns"))
		*suffix = '\0';
	else if (suffix && !strcmp(suffix, "_percent"))
		memcpy(suffix, " %", sizeof(" %"));
	for (char *at = text; (at = strchr(at, '_'));)
		*at = ' ';
	return text;
}

static struct string read_cell(struct layout *layout, const struct text_column *column, struct value value)
{
	const struct result *result = layout->sheet->result;
	layout->cell.count = 0;
	cell_add_readable(&layout->cell, result->model, value, result->columns.items[column->index].type);
	return string_in(&layout->cell);
}

// The end of a stack, a path or an address with its port says most.
static enum cut choose_cut(const struct result_column *column)
{
	bool is_path = !strcmp(column->name, "path") || !strcmp(column->name, "file");
	bool is_endpoint = !strcmp(column->name, "local") || !strcmp(column->name, "remote");
	return column->type == TYPE_STACK || is_path || is_endpoint ? CUT_START : CUT_END;
}

static bool can_be_cut(struct value value)
{
	return value.kind == VALUE_TEXT || value.kind == VALUE_STACK;
}

static void add_column(struct layout *layout, size_t index)
{
	const struct sheet *sheet = layout->sheet;
	const struct result_column *source = &sheet->result->columns.items[index];
	struct text_column column = {.index = index,
	                             .is_text = source->type == TYPE_TEXT || source->type == TYPE_STACK,
	                             .is_figure = source->type == TYPE_DURATION || source->type == TYPE_COUNT ||
	                                          source->type == TYPE_BYTES || source->type == TYPE_PERCENT,
	                             .cut = choose_cut(source),
	                             .heading = make_heading(sheet, source)};
	column.width = text_width(string_of(column.heading));
	size_t least_width = MAX(MIN(column.width, 2 * NARROWEST_TEXT), NARROWEST_TEXT);
	size_t step = row_count(sheet) / MEASURED_ROWS + 1;
	for (size_t position = 0; position < row_count(sheet); position += step) {
		struct value value = result_get(sheet->result, row_at(sheet, position), index);
		size_t width = text_width(read_cell(layout, &column, value));
		column.width = MAX(column.width, width);
		// A count that is text is a figure with a unit of its own.
		column.is_text |= source->type != TYPE_COUNT && can_be_cut(value);
		// A range is there to be pasted.
		if (!can_be_cut(value) || !strcmp(source->name, "range"))
			least_width = MAX(least_width, width);
	}
	column.least_width = MIN(column.width, least_width);
	vec_push(&layout->columns, column);
}

static void choose_columns(struct layout *layout)
{
	const struct result *result = layout->sheet->result;
	if (!layout->sheet->columns) {
		for (size_t i = 0; i < result->columns.count; i++)
			add_column(layout, i);
		return;
	}
	SCOPED(mem) char *names = mem_strdup(layout->sheet->columns);
	for (char *rest = names, *name; (name = strsep(&rest, " "));)
		if (sheet_column(result, name) < result->columns.count)
			add_column(layout, sheet_column(result, name));
}

// Moves the last figures behind the columns that are shown, until the names have room.
static void give_up_figures(struct layout *layout, size_t width)
{
	struct text_column *columns = layout->columns.items, *longest = NULL;
	size_t needed = layout->sheet->indent, figure_count = 0;
	VEC_FOR(column, &layout->columns) {
		needed += column->least_width + (column > columns ? GAP : 0);
		figure_count += column->is_figure;
		longest = column->is_text && (!longest || column->width >= longest->width) ? column : longest;
	}
	if (!longest)
		return;
	size_t name_width = MAX(longest->least_width, MIN(longest->width, NARROWEST_NAME));
	needed += name_width - longest->least_width;
	size_t longest_index = longest->index;
	for (size_t i = layout->shown; i-- && needed > width && figure_count > KEPT_FIGURES;) {
		struct text_column column = columns[i];
		if (!column.is_figure)
			continue;
		needed -= column.least_width + GAP;
		figure_count--;
		memmove(&columns[i], &columns[i + 1], (--layout->shown - i) * sizeof(column));
		columns[layout->shown] = column;
	}
	VEC_FOR(column, &layout->columns)
		if (column->index == longest_index && needed <= width)
			column->least_width = name_width;
}

// Every column that fits gets its least width. What remains goes round evenly, so only the longest texts are cut.
static void fit_columns(struct layout *layout, size_t width)
{
	struct text_column *columns = layout->columns.items;
	if (layout->sheet->plain_headings)
		give_up_figures(layout, width);
	size_t used = layout->sheet->indent, candidates = layout->shown;
	for (layout->shown = 0; layout->shown < candidates; layout->shown++) {
		size_t needed = columns[layout->shown].least_width + (layout->shown ? GAP : 0);
		if (layout->shown && used + needed > width)
			break;
		used += needed;
	}
	for (bool grew = true; grew;) {
		grew = false;
		for (size_t i = layout->shown; i-- && used < width;) {
			if (columns[i].least_width < columns[i].width) {
				columns[i].least_width++;
				used++;
				grew = true;
			}
		}
	}
	for (size_t i = 0; i < layout->shown; i++)
		columns[i].width = columns[i].least_width;
}

static void write_cell(const struct text_column *column, struct string text, enum ink ink, bool cut, struct output *out)
{
	size_t width = text_width(text);
	size_t padding = column->width - MIN(width, column->width);
	output_spaces(out, column->is_text ? 0 : padding);
	output_fitted(out, ink, text, cut && out->width != WIDTH_UNLIMITED ? column->width : width, column->cut);
	output_spaces(out, (column->is_text ? padding : 0) + GAP);
}

static enum ink choose_ink(enum column_type type, struct value value)
{
	if (type == TYPE_PERCENT && value.kind == VALUE_REAL)
		return value.real >= 25 ? INK_HOT : value.real >= 5 ? INK_WARM : INK_PLAIN;
	return value.kind == VALUE_NULL ? INK_FAINT : INK_PLAIN;
}

static void write_row(struct layout *layout, size_t row, struct output *out)
{
	const struct result *result = layout->sheet->result;
	output_spaces(out, layout->sheet->indent);
	size_t cut_count = layout->shown - (layout->shown && layout->sheet->wrap);
	for (size_t i = 0; i < cut_count; i++) {
		const struct text_column *column = &layout->columns.items[i];
		struct value value = result_get(result, row, column->index);
		write_cell(column, read_cell(layout, column, value),
		           choose_ink(result->columns.items[column->index].type, value), can_be_cut(value), out);
	}
	if (cut_count < layout->shown) {
		const struct text_column *column = &layout->columns.items[cut_count];
		out->margin = out->column;
		output_paragraph(out, INK_PLAIN, "%s",
		                 read_cell(layout, column, result_get(result, row, column->index)).text);
		out->margin = 0;
	}
	if (out->column)
		output_end_line(out);
	if (layout->sheet->details)
		layout->sheet->details(layout->sheet, row, out);
}

static void write_headings(const struct layout *layout, struct output *out)
{
	output_spaces(out, layout->sheet->indent);
	for (size_t i = 0; i < layout->shown; i++)
		write_cell(&layout->columns.items[i], string_of(layout->columns.items[i].heading), INK_STRONG, true,
		           out);
	output_end_line(out);
}

static void write_omissions(const struct layout *layout, struct output *out)
{
	const struct sheet *sheet = layout->sheet;
	size_t rows = sheet->left_out + sheet->result->full_row_count - sheet->result->row_count;
	if (rows)
		output_paragraph(out, INK_FAINT, "%s more row%s: --limit all shows every row.",
		                 format_count((int64_t)rows).text, rows == 1 ? "" : "s");
	else if (!row_count(sheet))
		output_paragraph(out, INK_FAINT, "No rows.");

	SCOPED(buffer) struct buffer names = {0};
	for (size_t i = layout->shown; i < layout->columns.count; i++)
		buffer_printf(&names, "%s%s", names.count ? ", " : "", layout->columns.items[i].heading);
	if (layout->shown < layout->columns.count)
		output_paragraph(out, INK_FAINT, "No room for %s: %s.", buffer_text(&names),
		                 sheet->advice ? sheet->advice : "--format csv has every column");
}

static void write_text(const struct sheet *sheet, struct output *out)
{
	SCOPED(layout) struct layout layout = {.sheet = sheet};
	choose_columns(&layout);
	layout.shown = layout.columns.count;
	if (out->width != WIDTH_UNLIMITED)
		fit_columns(&layout, out->width);
	else
		VEC_FOR(column, &layout.columns)
			column->width = MIN(column->width, WIDEST_PADDING);
	write_headings(&layout, out);
	for (size_t position = 0; position < row_count(sheet) && !out->write_errno; position++)
		write_row(&layout, row_at(sheet, position), out);
	if (!sheet->terse)
		write_omissions(&layout, out);
}

void sheet_write(const struct sheet *sheet, struct output *out)
{
	if (out->format == FORMAT_CSV)
		write_csv(sheet, out);
	else if (out->format == FORMAT_JSON)
		write_json(sheet, out);
	else if (out->format == FORMAT_XML)
		write_xml(sheet, out);
	else
		write_text(sheet, out);
}
