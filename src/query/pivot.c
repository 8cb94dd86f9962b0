#include "query/pivot.h"

#include "query/discover.h"
#include "query/order.h"
#include "query/terms.h"

struct plan {
	const struct table_decl *decl;
	bool grouped;
	uint64_t keys;      // the group columns
	size_t key_count;   // `shown` starts with their terms
	struct terms shown; // the result's columns
	struct terms sorted;
};

static void plan_cleanup(struct plan *plan)
{
	vec_free(&plan->shown);
	vec_free(&plan->sorted);
}

static bool is_key(const struct plan *plan, const struct term *term)
{
	return term->bare && plan->keys & column_bit(term->aggregate.column);
}

static const struct term *first_aggregate(const struct terms *terms)
{
	VEC_FOR(term, terms)
		if (!term->bare)
			return term;
	return NULL;
}

static bool plan_columns(struct plan *plan, const struct pivot *pivot, struct error *err)
{
	if (!terms_parse(plan->decl, pivot->group, &plan->shown, err))
		return false;
	if (first_aggregate(&plan->shown))
		return fail_usage(err, "cannot group by %s: only columns make groups",
		                  first_aggregate(&plan->shown)->name);
	plan->keys = terms_columns(&plan->shown);
	plan->key_count = plan->shown.count;

	SCOPED(vec) struct terms shown = {0};
	if (!terms_parse(plan->decl, pivot->show, &shown, err) ||
	    (!shown.count && !terms_parse(plan->decl, plan->keys ? plan->decl->view.measures : "*", &shown, err)))
		return false;
	plan->grouped = plan->keys || first_aggregate(&shown);
	VEC_FOR(term, &shown)
		if (!is_key(plan, term) || strcmp(term->name, plan->decl->columns[term->aggregate.column].name) != 0)
			vec_push(&plan->shown, *term);
	return true;
}

static void sort_by_first_measure(struct plan *plan)
{
	const struct term *best = NULL;
	VEC_FOR(term, &plan->shown) {
		if (is_key(plan, term) || term->aggregate.kind == AGGREGATE_SHARED)
			continue;
		if (!best || (term->aggregate.kind == AGGREGATE_SUM && best->aggregate.kind != AGGREGATE_SUM))
			best = term;
	}
	if (best) {
		vec_push(&plan->sorted, *best);
		plan->sorted.items[0].descending = term_is_amount(plan->decl, best);
	}
}

static bool plan_order(struct plan *plan, const struct pivot *pivot, struct error *err)
{
	if (!terms_parse_sort(plan->decl, pivot->sort, &plan->shown, &plan->sorted, err))
		return false;
	if (!plan->grouped) {
		if (first_aggregate(&plan->sorted))
			return fail_usage(err, "sorting by %s needs groups: add --group",
			                  first_aggregate(&plan->sorted)->name);
		return plan->sorted.count || terms_parse(plan->decl, plan->decl->view.sort, &plan->sorted, err);
	}
	if (!plan->sorted.count)
		sort_by_first_measure(plan);
	for (size_t i = 0; i < plan->key_count; i++)
		vec_push(&plan->sorted, plan->shown.items[i]);
	return true;
}

// The rows of the result before they are sorted: a list's positions, or the slots of groups.
struct items {
	const struct plan *plan;
	const struct rows *rows;
	const struct grouping *grouping;
	const struct summary *summary;
};

static int64_t get_sorted(const void *context, unsigned source, uint32_t item)
{
	const struct items *items = context;
	const struct term *term = &items->plan->sorted.items[source];
	if (!items->grouping)
		return rows_get(items->rows, term->aggregate.column, item);
	if (is_key(items->plan, term))
		return grouping_key(items->grouping, item, term->aggregate.column);
	return summary_raw(items->summary, &term->aggregate, item);
}

static uint32_t sort_items(const struct items *items, uint32_t *ids, uint32_t count, size_t limit)
{
	const struct plan *plan = items->plan;
	SCOPED(vec) VEC(struct sort_key) keys = {0};
	VEC_FOR(term, &plan->sorted)
		vec_push(&keys,
		         (struct sort_key){aggregate_type(plan->decl, &term->aggregate), term->descending, keys.count});
	return order_sort(&(struct order){items->rows->model, keys.items, keys.count, get_sorted, items}, ids, count,
	                  limit);
}

static void list_rows(const struct plan *plan, struct rows *rows, size_t limit, struct result *result)
{
	result->full_row_count = rows->count;
	uint32_t *positions = order_identity(rows->count);
	rows_keep(rows, positions, sort_items(&(struct items){plan, rows}, positions, rows->count, limit));
	result->row_count = rows->count;
	result->list = EXCHANGE(*rows, (struct rows){0});
	VEC_FOR(term, &plan->shown)
		vec_push(&result->listed, term->aggregate.column);
}

static struct summary *summarise(const struct plan *plan, const struct grouping *grouping)
{
	SCOPED(vec) VEC(struct aggregate) aggregates = {0};
	const struct terms *lists[] = {&plan->shown, &plan->sorted};
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		VEC_FOR(term, lists[i])
			if (!is_key(plan, term))
				vec_push(&aggregates, term->aggregate);
	return summary_create(grouping, aggregates.items, aggregates.count);
}

static struct value total_of(const struct items *items, const struct term *term, const uint32_t *slots, uint32_t count)
{
	int64_t total = MISSING;
	if (is_key(items->plan, term) || term->aggregate.kind > AGGREGATE_SUM)
		return value_integer(total);
	for (uint32_t i = 0; i < count; i++) {
		int64_t value = summary_raw(items->summary, &term->aggregate, slots[i]);
		if (value != MISSING)
			total = total == MISSING ? value : add_saturating(total, value);
	}
	return value_integer(total);
}

static struct value group_value(const struct items *items, const struct term *term, uint32_t slot)
{
	if (!is_key(items->plan, term))
		return summary_value(items->summary, &term->aggregate, slot);
	unsigned column = term->aggregate.column;
	return value_of(items->rows->model, rows_type(items->rows, column),
	                grouping_key(items->grouping, slot, column));
}

static void group_rows(const struct plan *plan, const struct rows *rows, size_t limit, struct result *result)
{
	SCOPED(grouping) struct grouping grouping;
	grouping_init(&grouping, rows, plan->keys);
	SCOPED(summary) struct summary *summary = summarise(plan, &grouping);
	struct items items = {plan, rows, &grouping, summary};

	SCOPED(vec) VEC(uint32_t) slots = {0};
	for (uint32_t slot = 0; slot < grouping.slot_count; slot++)
		if (!plan->keys || summary_rows(summary, slot))
			vec_push(&slots, slot);
	result->full_row_count = slots.count;
	for (size_t i = 0; i < plan->shown.count; i++)
		result->columns.items[i].total = total_of(&items, &plan->shown.items[i], slots.items, slots.count);

	slots.count = sort_items(&items, slots.items, slots.count, limit);
	vec_reserve(&result->cells, slots.count * plan->shown.count);
	VEC_FOR(slot, &slots)
		VEC_FOR(term, &plan->shown)
			result_add(result, group_value(&items, term, *slot));
}

static bool run_as_known(struct model *model, const struct pivot *pivot, struct result **result_out, struct error *err)
{
	SCOPED(plan) struct plan plan = {0};
	if (!table_find(model, pivot->from.table, &plan.decl, err) || !plan_columns(&plan, pivot, err) ||
	    !plan_order(&plan, pivot, err))
		return false;
	SCOPED(rows) struct rows rows = {0};
	uint64_t columns = terms_needed_columns(plan.decl, &plan.shown) | terms_needed_columns(plan.decl, &plan.sorted);
	if (!select_rows(model, plan.decl, &pivot->from, columns, &rows, err))
		return false;

	struct result *result = *result_out = result_create(model);
	VEC_FOR(term, &plan.shown)
		result_add_column(result, term->name, aggregate_type(plan.decl, &term->aggregate));
	if (plan.grouped)
		group_rows(&plan, &rows, pivot->limit, result);
	else
		list_rows(&plan, &rows, pivot->limit, result);
	return true;
}

bool pivot_run(struct model *model, const struct pivot *pivot, struct result **result_out, struct error *err)
{
	const char *texts[] = {pivot->group, pivot->show, pivot->sort};
	while (!run_as_known(model, pivot, result_out, err))
		if (!discover_columns(model, pivot->from.table, texts, COUNT_OF(texts), err))
			return false;
	return true;
}
