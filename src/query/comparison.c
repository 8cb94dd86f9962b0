#include "query/comparison.h"

#include <math.h>
#include <stdio.h>

#include "base/cancel.h"
#include "base/units.h"
#include "model/plain_weights.h"

void comparison_cleanup(struct comparison *comparison)
{
	matcher_cleanup(&comparison->matcher);
	vec_free(&comparison->keys);
	vec_free(&comparison->measures);
	strings_cleanup(&comparison->row_keys);
	vec_free(&comparison->values);
	vec_free(&comparison->seen);
}

struct value comparison_key(const struct comparison *comparison, size_t row, size_t key)
{
	struct value value;
	memcpy(&value, comparison->row_keys.all.items[row].text + key * sizeof(value), sizeof(value));
	return value;
}

static struct value *value_at(const struct comparison *comparison, size_t row, size_t measure, enum side side)
{
	return &comparison->values.items[(row * comparison->measures.count + measure) * SIDES + side];
}

struct value comparison_value(const struct comparison *comparison, size_t row, size_t measure, enum side side)
{
	if (comparison->seen.items[row] >> side & 1)
		return *value_at(comparison, row, measure, side);
	return value_integer(measure_adds_up(&comparison->measures.items[measure]) ? 0 : MISSING);
}

static struct value combine(struct value a, struct value b, int sign)
{
	if (a.kind == VALUE_INTEGER && b.kind == VALUE_INTEGER)
		return value_integer(add_saturating(a.integer, sign * b.integer));
	return value_real(value_number(a) + sign * value_number(b));
}

struct value value_change(struct value before, struct value after)
{
	return before.kind && after.kind ? combine(after, before, -1) : (struct value){0};
}

struct value value_change_percent(struct value before, struct value after)
{
	double old = value_number(before);
	if (old == 0 || !after.kind)
		return (struct value){0};
	return value_real(round(1e6 * (value_number(after) - old) / fabs(old)) / 1e4);
}

static struct value merge(const struct compared_column *measure, struct value a, struct value b)
{
	bool is_extreme = measure->kind == AGGREGATE_MIN || measure->kind == AGGREGATE_MAX;
	if (!is_extreme && !measure_adds_up(measure))
		return (struct value){0};
	if (!a.kind || !b.kind)
		return a.kind ? a : b;
	if (is_extreme)
		return (value_number(a) < value_number(b)) == (measure->kind == AGGREGATE_MIN) ? a : b;
	return combine(a, b, 1);
}

static struct value match_key(struct matcher *matcher, enum side side, const char *column, struct value value)
{
	struct string text = {value.text, value.length};
	if (value.kind == VALUE_STACK)
		value.integer = matcher_path(matcher, side, value.integer);
	else if (value.kind == VALUE_TEXT)
		value.integer = (strcmp(column, "function") ? matcher_name : matcher_function)(matcher, side, text);
	return (struct value){value.kind, .integer = value.kind ? value.integer : 0};
}

void comparison_add(struct comparison *comparison, enum side side, const struct result *rows)
{
	size_t key_count = comparison->keys.count, measure_count = comparison->measures.count;
	SCOPED(mem) struct value *keys = mem_zarray(key_count + 1, sizeof(*keys));
	for (size_t at = 0; at < rows->row_count; at++) {
		for (size_t i = 0; i < key_count; i++)
			keys[i] = match_key(&comparison->matcher, side, comparison->keys.items[i].name,
			                    result_get(rows, at, i));
		size_t row = strings_intern(&comparison->row_keys, (const char *)keys, key_count * sizeof(*keys)) - 1;
		comparison->row_count = comparison->row_keys.all.count;
		vec_extend_to(&comparison->seen, comparison->row_count);
		vec_extend_to(&comparison->values, comparison->row_count * measure_count * SIDES);
		bool is_new = !(comparison->seen.items[row] >> side & 1);
		comparison->seen.items[row] |= 1 << side;
		for (size_t i = 0; i < measure_count; i++) {
			struct compared_column *measure = &comparison->measures.items[i];
			struct value value = result_get(rows, at, key_count + i),
			             *held = value_at(comparison, row, i, side);
			*held = is_new ? value : merge(measure, *held, value);
			if (measure_adds_up(measure))
				measure->totals[side] = merge(measure, measure->totals[side], value);
		}
	}
	VEC_FOR(measure, &comparison->measures)
		if (measure_adds_up(measure) && !rows->row_count)
			measure->totals[side] = value_integer(0);
}

// The column that names what an id stands for, such as waker_process for waker_pid; else the column itself.
static unsigned named_column(const struct table_decl *decl, unsigned column)
{
	static const char *const names[][2] = {{"pid", "process"},
	                                       {"process_key", "process"},
	                                       {"tid", "thread"},
	                                       {"thread_key", "thread"},
	                                       {"address", "function"}};
	const char *id = decl->columns[column].name;
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		ptrdiff_t prefix = (ptrdiff_t)strlen(id) - (ptrdiff_t)strlen(names[i][0]);
		if (prefix < 0 || strcmp(id + prefix, names[i][0]) != 0 || (prefix && id[prefix - 1] != '_'))
			continue;
		SCOPED(mem) char *name = mem_printf("%.*s%s", (int)prefix, id, names[i][1]);
		unsigned found;
		return column_decl_has(decl, name, &found) ? found : column;
	}
	return column;
}

static void add_to_list(struct buffer *list, const char *name)
{
	buffer_printf(list, "%s%s", list->count ? ", " : "", name);
}

static bool plan_keys(const struct comparison_query *query, const struct table_decl *decl,
                      struct comparison *comparison, struct buffer *group, struct error *err)
{
	SCOPED(vec) struct terms terms = {0};
	if (!terms_parse(decl, query->group, &terms, err))
		return false;
	uint64_t used = 0;
	VEC_FOR(term, &terms) {
		if (!term->bare)
			return fail_usage(err, "cannot group by %s: only columns make groups", term->name);
		unsigned column = term->aggregate.column;
		column = query->models[BEFORE] == query->models[AFTER] ? column : named_column(decl, column);
		if (EXCHANGE(used, used | column_bit(column)) & column_bit(column))
			continue;
		struct compared_column key = {.type = decl->columns[column].type};
		snprintf(key.name, sizeof(key.name), "%s", decl->columns[column].name);
		vec_push(&comparison->keys, key);
		add_to_list(group, key.name);
	}
	return true;
}

static bool plan_measures(const struct model *model, const struct table_decl *decl, const char *show,
                          struct comparison *comparison, struct error *err)
{
	SCOPED(vec) struct terms terms = {0};
	if (!terms_parse(decl, show, &terms, err))
		return false;
	VEC_FOR(term, &terms) {
		struct compared_column measure = {.type = shown_type(model, aggregate_type(decl, &term->aggregate)),
		                                  term->aggregate.kind};
		if (measure.kind == AGGREGATE_SHARED || measure.type == TYPE_TEXT || measure.type == TYPE_STACK ||
		    measure.type == TYPE_ADDRESS || measure.type == TYPE_ANY)
			return fail_usage(
			        err, "%s has no difference: compare counts, sums and the like, and group by the rest",
			        term->name);
		memcpy(measure.name, term->name, sizeof(measure.name));
		vec_push(&comparison->measures, measure);
	}
	return terms.count || fail_usage(err, "there is nothing to compare: name a count or a sum");
}

static void divide_by_time(struct comparison *comparison, enum side side, struct range range)
{
	const struct model *model = comparison->matcher.models[side];
	range = model_range(model, range);
	double seconds = (double)MAX(MIN(range.to_ns, model->end_ns) - range.from_ns, 1) / NS_PER_S;
	for (size_t i = 0; i < comparison->measures.count; i++) {
		struct compared_column *measure = &comparison->measures.items[i];
		for (size_t row = 0; measure_adds_up(measure) && row <= comparison->row_count; row++) {
			struct value *value = row < comparison->row_count ? value_at(comparison, row, i, side)
			                                                  : &measure->totals[side];
			*value = value->kind ? value_real(value_number(*value) / seconds) : *value;
		}
	}
}

void comparison_divide_by_time(struct comparison *comparison, const struct selection from[SIDES])
{
	for (enum side side = BEFORE; side < SIDES; side++)
		divide_by_time(comparison, side, from[side].range);
}

bool comparison_run(const struct comparison_query *query, struct comparison *comparison, struct error *err)
{
	matcher_init(&comparison->matcher, query->models[BEFORE], query->models[AFTER]);
	const struct table_decl *decl;
	SCOPED(buffer) struct buffer group = {0};
	if (!table_decl_find(query->from[AFTER].table, &decl, err))
		return false;
	SCOPED(mem) char *words = mem_printf("%s %s", query->group ? query->group : "", query->show ? query->show : "");
	if (!table_discover(query->models[AFTER], decl, words, err))
		return false;
	decl = table_decl_in(query->models[AFTER], decl);
	if (!plan_keys(query, decl, comparison, &group, err))
		return false;
	const char *show = query->show ? query->show : decl->view.measures;
	if (!plan_measures(query->models[BEFORE], decl, show, comparison, err))
		return false;
	// A pivot leaves out a measure that repeats a key, and lists its rows if it has no aggregate.
	SCOPED(mem) char *counted = mem_printf("%s, count", show);
	for (enum side side = BEFORE; side < SIDES; side++) {
		struct pivot pivot = {query->from[side], group.count ? buffer_text(&group) : NULL, counted};
		SCOPED(result) struct result *rows = NULL;
		if (!cancel_check(err) || !pivot_run(query->models[side], &pivot, &rows, err))
			return false;
		if (rows->columns.count != comparison->keys.count + comparison->measures.count + 1)
			return fail_usage(err, "a column cannot both make the groups and be compared");
		comparison_add(comparison, side, rows);
	}
	if (query->per_second)
		comparison_divide_by_time(comparison, query->from);
	return true;
}
