#include "report/diff/diff.h"

#include "report/cell.h"
#include "report/diff/rows.h"
#include "report/report.h"
#include "report/sheet.h"
#include "report/subject.h"

enum {
	FIGURE_WIDTH = 11
};

static void write_figure(const char *sign, struct value value, enum column_type type, enum ink ink, struct output *out)
{
	SCOPED(buffer) struct buffer text = {0};
	buffer_add_text(&text, sign);
	cell_add_readable(&text, NULL, value, type);
	output_printf(out, ink, " %*s", FIGURE_WIDTH - 1, buffer_text(&text));
}

void diff_write_figures(enum column_type type, struct value before, struct value after, struct output *out)
{
	struct value change = value_change(before, after), percent = value_change_percent(before, after);
	bool grew = value_number(change) > 0;
	enum ink ink = grew ? INK_HOT : value_number(change) < 0 ? INK_KERNEL : INK_FAINT;
	write_figure(grew ? "+" : "", change, type, ink, out);
	if (grew && !percent.kind)
		output_printf(out, ink, "%*s", FIGURE_WIDTH, "new");
	else
		write_figure(grew ? "+" : "", percent, TYPE_PERCENT, ink, out);
	write_figure("", before, type, INK_PLAIN, out);
	write_figure("", after, type, INK_PLAIN, out);
	output_spaces(out, 2);
}

void diff_write_headings(const char *last, struct output *out)
{
	output_printf(out, INK_STRONG, "%*s%*s%*s%*s  %s", FIGURE_WIDTH, "change", FIGURE_WIDTH, "%", FIGURE_WIDTH,
	              "before", FIGURE_WIDTH, "after", last);
	output_end_line(out);
}

static void note_regression(struct diff *diff, const char *name, enum column_type type,
                            const struct value values[SIDES])
{
	struct buffer *text = &diff->regression;
	if (text->count)
		return;
	buffer_printf(text, "%.300s grew from ", name);
	cell_add_readable(text, NULL, values[BEFORE], type);
	buffer_add_text(text, " to ");
	cell_add_readable(text, NULL, values[AFTER], type);
	buffer_printf(text, ", by more than the threshold of %.100s", diff->threshold);
}

bool diff_judge(struct diff *diff, const struct threshold *threshold, const char *name, enum column_type type,
                const struct value values[SIDES])
{
	bool crossed = threshold_is_crossed(threshold, values[BEFORE], values[AFTER], values[BEFORE]);
	if (crossed)
		note_regression(diff, name, type, values);
	return crossed;
}

// A row that regressed is the first.
static void judge_rows(struct diff *diff, const struct comparison *comparison, const struct threshold *threshold,
                       const struct result *rows)
{
	const struct compared_column *measure = comparison->measures.items;
	if (rows->row_count && sheet_integer(rows, 0, "regressed")) {
		SCOPED(buffer) struct buffer name = {0};
		buffer_add_text(&name, measure->name);
		for (size_t i = 0; i < comparison->keys.count; i++) {
			buffer_add_text(&name, i ? ", " : " of ");
			cell_add_readable(&name, NULL, result_get(rows, 0, i), rows->columns.items[i].type);
		}
		size_t first = comparison->keys.count;
		note_regression(diff, buffer_text(&name), measure->type,
		                (struct value[]){result_get(rows, 0, first), result_get(rows, 0, first + 1)});
	}
	diff_judge(diff, threshold, measure->name, measure->type, measure->totals);
}

// The figures come first, since a key may be too long for the line.
static void write_text(const struct comparison *comparison, const struct result *rows, struct output *out)
{
	SCOPED(buffer) struct buffer columns = {0};
	buffer_add_text(&columns, "regressed change change_percent before after");
	VEC_FOR(key, &comparison->keys)
		buffer_printf(&columns, " %s", key->name);
	for (size_t i = comparison->keys.count + 4; i < rows->columns.count; i++)
		if (strcmp(rows->columns.items[i].name, "regressed") != 0)
			buffer_printf(&columns, " %s", rows->columns.items[i].name);
	const struct compared_column *measure = comparison->measures.items;
	output_printf(out, INK_STRONG, "%s", measure->name);
	if (measure_adds_up(measure) && comparison->keys.count) {
		SCOPED(buffer) struct buffer totals = {0};
		for (enum side side = BEFORE; side < SIDES; side++) {
			buffer_add_text(&totals, side == BEFORE ? ": " : " before, ");
			cell_add_readable(&totals, NULL, measure->totals[side], measure->type);
		}
		output_printf(out, INK_PLAIN, "%s after", buffer_text(&totals));
	}
	output_end_line(out);
	sheet_write(&(struct sheet){rows, .columns = buffer_text(&columns), .advice = "choose fewer with --show"}, out);
}

bool diff_narrow_to_subjects(struct comparison_query *query, struct buffer wheres[SIDES], struct error *err)
{
	for (enum side side = BEFORE; side < SIDES; side++) {
		SCOPED(facts) struct facts facts = {0};
		if (!facts_load(query->models[side], &facts, err))
			return false;
		subject_find(&facts, &wheres[side]);
		if (wheres[side].count && query->from[side].where)
			buffer_printf(&wheres[side], " AND (%s\n)", query->from[side].where);
		if (wheres[side].count)
			query->from[side].where = buffer_text(&wheres[side]);
	}
	return true;
}

static bool has_column(const struct table_decl *decl, const char *name)
{
	return column_decl_has(decl, name, &(unsigned){0});
}

// A table's own view, unless the form needs stacks or the user has chosen.
static bool fill_in_query(const struct diff *diff, struct comparison_query *query, char **show_out, struct error *err)
{
	const struct table_decl *decl;
	if (!table_decl_find(query->from[AFTER].table ? query->from[AFTER].table : "samples", &decl, err))
		return false;
	query->from[BEFORE].table = query->from[AFTER].table = decl->name;
	bool needs_stacks = diff->form != DIFF_TABLE;
	if (needs_stacks && !query->group && !has_column(decl, "stack"))
		return fail_usage(err, "the table %s has no stacks", decl->name);
	if (!query->group && (needs_stacks || !query->show))
		query->group = needs_stacks ? "process, stack" : decl->view.group;
	if (!query->show && needs_stacks)
		query->show = *show_out =
		        decl->view.weight ? mem_printf("sum(%s)", decl->view.weight) : mem_strdup("count");
	return true;
}

static bool write_comparison(struct diff *diff, struct comparison_query *query, struct output *out, struct error *err)
{
	SCOPED(mem) char *show = NULL;
	SCOPED(comparison) struct comparison comparison = {0};
	SCOPED(result) struct result *rows = NULL;
	struct threshold threshold;
	size_t limit = diff->form == DIFF_TABLE ? limit_rows(diff->limit, out, DEFAULT_TEXT_ROWS) : 1;
	if (!fill_in_query(diff, query, &show, err) || !comparison_run(query, &comparison, err) ||
	    !threshold_parse(diff->threshold, comparison.measures.items->type, &threshold, err) ||
	    !diff_rows(&comparison, diff->sort, limit, &threshold, &rows, err))
		return false;
	judge_rows(diff, &comparison, &threshold, rows);
	if (diff->form != DIFF_TABLE)
		return diff_write_stacks(diff, &comparison, out, err);
	if (out->format == FORMAT_TEXT)
		write_text(&comparison, rows, out);
	else
		sheet_write(&(struct sheet){rows}, out);
	return true;
}

bool diff_write(struct diff *diff, struct output *out, struct error *err)
{
	struct comparison_query query = diff->query;
	bool has_table = query.from[AFTER].table;
	if (!has_table && diff->form == DIFF_TABLE && !query.group && !query.show && !query.from[AFTER].where)
		return diff_write_overview(diff, out, err);
	SCOPED(wheres) struct buffer wheres[SIDES] = {0};
	return (has_table || diff_narrow_to_subjects(&query, wheres, err)) && write_comparison(diff, &query, out, err);
}
