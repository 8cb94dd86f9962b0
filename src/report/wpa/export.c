#include "report/wpa/export.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "base/decimal.h"
#include "model/stacks.h"
#include "query/pivot.h"
#include "report/cell.h"
#include "report/facts.h"
#include "report/sheet.h"

enum {
	LONGEST_NAME_PART = 100
};

static bool shows_pid(const struct wpa_shown *shown)
{
	return shown->column->pid && !shown->aggregate;
}

// In a list, a count is 1 if the column that it counts is known.
static void add_term(const struct wpa_graph *graph, const struct wpa_shown *shown, struct buffer *terms)
{
	const char *inner = strchr(shown->term, '(');
	buffer_add(terms, ",", terms->count > 0);
	if (graph->grouped || shown->column->kind != WPA_COUNT)
		buffer_add_text(terms, shown->term);
	else if (inner)
		buffer_add(terms, inner + 1, strlen(inner) - 2);
	else
		buffer_add_text(terms, "process_key");
}

// The result has the keys, and then a column named cN for the graph's column N, and pN for its pid.
bool wpa_export_run(struct model *model, const struct wpa_graph *graph, struct range range, struct result **result_out,
                    struct error *err)
{
	SCOPED(buffer) struct buffer keys = {0};
	SCOPED(buffer) struct buffer terms = {0};
	for (size_t i = 0; i < graph->shown_count; i++) {
		const struct wpa_shown *shown = &graph->shown[i];
		add_term(graph, shown, &terms);
		buffer_printf(&terms, " as c%zu", i);
		if (shows_pid(shown))
			buffer_printf(&terms, ",%s as p%zu", shown->column->pid, i);
		if (shown->is_key)
			add_term(graph, shown, &keys);
		if (shown->is_key && shows_pid(shown))
			buffer_printf(&keys, ",%s", shown->column->pid);
	}
	bool sorts = graph->sort && (graph->grouped || graph->sort->column->kind != WPA_COUNT);
	SCOPED(mem)
	char *sort =
	        sorts ? mem_printf("c%td %s", graph->sort - graph->shown, graph->descending ? "desc" : "asc") : NULL;
	struct pivot pivot = {{graph->table->ours, range, graph->where}, buffer_text(&keys), buffer_text(&terms), sort};
	return pivot_run(model, &pivot, result_out, err);
}

struct writer {
	const struct result *result;
	char delimiter;
	double capacity_ns;
	struct cell_cache stacks;
	struct buffer text;
};

static void writer_cleanup(struct writer *writer)
{
	cell_cache_cleanup(&writer->stacks);
	buffer_cleanup(&writer->text);
}

static void add_text(char delimiter, struct string text, struct buffer *out)
{
	bool quoted = text.length && memchr(text.text, delimiter, text.length);
	if (!quoted) {
		text_add_value(out, text, SYNTAX_CSV);
		return;
	}
	buffer_add_text(out, text_is_formula(text) ? "\"'" : "\"");
	text_escape(out, text, SYNTAX_CSV);
	buffer_add_char(out, '"');
}

static void add_heading(struct writer *writer, const struct wpa_graph *graph, const struct wpa_shown *shown,
                        struct buffer *out)
{
	bool repeated = false;
	for (const struct wpa_shown *other = graph->shown; other < graph->shown + graph->shown_count; other++)
		repeated |= other != shown && !strcmp(other->name, shown->name);
	writer->text.count = 0;
	buffer_add_text(&writer->text, shown->name);
	if (shown->unit)
		buffer_printf(&writer->text, " (%s)", strcmp(shown->unit, "us") ? shown->unit : "µs");
	if (repeated && shown->aggregate)
		buffer_printf(&writer->text, " %c%s", toupper(*shown->aggregate), shown->aggregate + 1);
	add_text(writer->delimiter, string_in(&writer->text), out);
}

static void make_stack(const void *context, uint64_t path, struct buffer *out)
{
	const struct writer *writer = context;
	SCOPED(buffer) struct buffer text = {0};
	buffer_add_text(&text, "[Root];");
	path_format(writer->result->model, path, &text);
	for (char *at = buffer_text(&text); (at = strchr(at, ';'));)
		*at = '/';
	add_text(writer->delimiter, string_in(&text), out);
}

// Times keep every nanosecond.
static void add_amount(struct value value, const char *unit, struct buffer *out)
{
	double scale = wpa_unit_scale(unit);
	if (strchr(unit, 'B') || value.kind == VALUE_REAL || value.integer < 0) {
		int decimals = scale == 1 ? 0 : strchr(unit, 'B') ? 3 : (int)lround(log10(scale));
		buffer_printf(out, "%.*f", decimals,
		              (value.kind == VALUE_REAL ? value.real : (double)value.integer) / scale);
		return;
	}
	uint64_t step = (uint64_t)scale;
	vec_reserve(out, 2 * DECIMAL_MOST_BYTES);
	char *point = put_decimal(out->items + out->count, value.integer / step);
	char *end = step > 1 ? put_decimal(point, step + value.integer % step) : point;
	*point = '.';
	out->count = end - out->items;
}

static void add_cell(struct writer *writer, const struct wpa_shown *shown, bool listed, size_t row, size_t index,
                     struct buffer *out)
{
	const struct result *result = writer->result;
	struct value value = result_get(result, row, index);
	if (listed && shown->column->kind == WPA_COUNT) {
		buffer_add_char(out, value.kind || !strchr(shown->term, '(') ? '1' : '0');
	} else if (value.kind == VALUE_NULL) {
		return;
	} else if (value.kind == VALUE_STACK) {
		struct string text = cell_cache_get(&writer->stacks, value.integer, make_stack, writer);
		buffer_add(out, text.text, text.length);
	} else if (value.kind == VALUE_TEXT) {
		struct value pid = shows_pid(shown) ? result_get(result, row, index + 1) : (struct value){0};
		writer->text.count = 0;
		buffer_add(&writer->text, value.text, value.length);
		if (pid.kind)
			buffer_printf(&writer->text, " (%" PRId64 ")", pid.integer);
		add_text(writer->delimiter, string_in(&writer->text), out);
	} else if (shown->column->kind == WPA_PERCENT) {
		buffer_printf(out, "%.2f", 100 * (double)value.integer / writer->capacity_ns);
	} else if (shown->unit) {
		add_amount(value, shown->unit, out);
	} else {
		cell_add_exact(out, result->model, value, SYNTAX_CSV);
	}
}

bool wpa_export_write(const struct wpa_graph *graph, const struct result *result, struct range range, char delimiter,
                      struct output *out, struct error *err)
{
	struct model *model = result->model;
	SCOPED(facts) struct facts facts = {0};
	if (!facts_load(model, &facts, err))
		return false;
	range = model_range(model, range);
	double length_ns = (double)MAX(MIN(range.to_ns, model->end_ns) - range.from_ns, 1);
	SCOPED(writer)
	struct writer writer = {result, delimiter, length_ns * (double)MAX(facts_integer(&facts, "cpus"), 1)};
	SCOPED(mem) size_t *indexes = mem_zarray(graph->shown_count, sizeof(*indexes));
	for (size_t i = 0; i < graph->shown_count; i++) {
		SCOPED(mem) char *name = mem_printf("c%zu", i);
		indexes[i] = sheet_column(result, name);
		add_heading(&writer, graph, &graph->shown[i], &out->pending);
		buffer_add_char(&out->pending, i + 1 < graph->shown_count ? delimiter : '\n');
	}
	for (size_t row = 0; row < result->row_count && !out->write_errno; row++) {
		for (size_t i = 0; i < graph->shown_count; i++) {
			add_cell(&writer, &graph->shown[i], !graph->grouped, row, indexes[i], &out->pending);
			buffer_add_char(&out->pending, i + 1 < graph->shown_count ? delimiter : '\n');
		}
		output_drain(out);
	}
	return true;
}

void wpa_export_add_name(struct buffer *name, const char *text)
{
	for (size_t i = 0; text[i] && i < LONGEST_NAME_PART; i++)
		buffer_add_char(name, isalnum((unsigned char)text[i]) || strchr("()-,+", text[i]) ? text[i] : '_');
}
