#include "report/diff/rows.h"

#include <math.h>

#include "report/report.h"

static const char *const figures[] = {"before", "after", "change", "change_percent"};

enum {
	FIGURE_CHANGE = 2,
	FIGURE_PERCENT,
	LARGEST_CHANGE
};

struct ranked {
	size_t row;
	double weight;
	bool regressed;
};

static struct value figure_of(const struct value values[SIDES], unsigned figure)
{
	if (figure < SIDES)
		return values[figure];
	return (figure == FIGURE_PERCENT ? value_change_percent : value_change)(values[BEFORE], values[AFTER]);
}

static void read_values(const struct comparison *comparison, size_t row, size_t measure, struct value values[SIDES])
{
	for (enum side side = BEFORE; side < SIDES; side++)
		values[side] = comparison_value(comparison, row, measure, side);
}

static int compare_ranked(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;
	if (a->regressed != b->regressed)
		return b->regressed - a->regressed;
	return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->row, b->row);
}

static void add_columns(const struct comparison *comparison, struct result *result)
{
	VEC_FOR(key, &comparison->keys)
		result_add_column(result, key->name, key->type);
	VEC_FOR(measure, &comparison->measures) {
		bool is_first = measure == comparison->measures.items;
		for (unsigned figure = 0; figure < FIGURE_PERCENT + (unsigned)is_first; figure++) {
			SCOPED(mem) char *name = mem_printf("%s_%s", measure->name, figures[figure]);
			enum column_type type =
			        figure == FIGURE_CHANGE && measure->type == TYPE_TIME ? TYPE_DURATION : measure->type;
			result_add_column(result, is_first ? figures[figure] : name,
			                  figure == FIGURE_PERCENT ? TYPE_PERCENT : type);
			result->columns.items[result->columns.count - 1].total = figure_of(measure->totals, figure);
		}
	}
}

static struct value spell_key(struct matcher *matcher, struct value key, struct result *result)
{
	SCOPED(buffer) struct buffer text = {0};
	if (key.kind == VALUE_STACK)
		matcher_format(matcher, key.integer, &text);
	else if (key.kind == VALUE_TEXT)
		buffer_add_text(&text, strings_known(&matcher->names, key.integer).text);
	else
		return key;
	return result_keep(result, buffer_text(&text), text.count);
}

static void add_row(struct comparison *comparison, size_t row, struct result *result)
{
	for (size_t i = 0; i < comparison->keys.count; i++)
		result_add(result, spell_key(&comparison->matcher, comparison_key(comparison, row, i), result));
	for (size_t i = 0; i < comparison->measures.count; i++) {
		struct value values[SIDES];
		read_values(comparison, row, i, values);
		for (unsigned figure = 0; figure < FIGURE_PERCENT + (unsigned)!i; figure++)
			result_add(result, figure_of(values, figure));
	}
}

bool diff_rows(struct comparison *comparison, const char *sort, size_t limit, const struct threshold *threshold,
               struct result **result_out, struct error *err)
{
	unsigned by = LARGEST_CHANGE;
	if (sort && !parse_choice("order", sort, figures, COUNT_OF(figures), &by, err))
		return false;
	SCOPED(vec) VEC(struct ranked) order = {0};
	for (size_t row = 0; row < comparison->row_count; row++) {
		struct value values[SIDES];
		read_values(comparison, row, 0, values);
		struct value figure = figure_of(values, by);
		double weight = by == LARGEST_CHANGE ? fabs(value_number(figure)) : value_number(figure);
		bool regressed = threshold_is_crossed(threshold, values[BEFORE], values[AFTER],
		                                      comparison->measures.items->totals[BEFORE]);
		vec_push(&order, (struct ranked){row, figure.kind ? weight : -INFINITY, regressed});
	}
	vec_sort(&order, compare_ranked);

	struct result *result = *result_out = result_create(comparison->matcher.models[AFTER]);
	add_columns(comparison, result);
	if (threshold->text)
		result_add_column(result, "regressed", TYPE_FLAG);
	for (size_t i = 0; i < MIN(order.count, limit); i++) {
		add_row(comparison, order.items[i].row, result);
		if (threshold->text)
			result_add(result, value_integer(order.items[i].regressed));
	}
	result->full_row_count = order.count;
	return true;
}
