// A panel's rows beside those of another range, or of the trace that `view --before` named.
#include "query/compared_tree.h"
#include "report/diff/rows.h"
#include "server/calls.h"
#include "server/choice.h"
#include "server/json.h"

enum {
	MOST_ROWS = 5000,
	FINEST_SHARE = 8000 // of the whole, for a box
};

struct sides {
	struct cache_entry *rows[SIDES];
	struct comparison comparison;
};

static void sides_cleanup(struct sides *sides)
{
	comparison_cleanup(&sides->comparison);
	for (enum side side = BEFORE; side < SIDES; side++)
		cache_entry_cleanup(&sides->rows[side]);
}

// A selection is read against the trace that it is of.
static bool choose_side(struct call *call, struct viewer *viewer, enum side side, struct sides *sides,
                        struct comparison_query *query)
{
	struct viewer *own = EXCHANGE(call->viewer, viewer);
	query->models[side] = call->model = viewer->model;
	struct choice choice = call_selection(call, call->request, side == BEFORE ? "before" : "after");
	bool held = choice_hold(&choice, (struct steps){0}, &sides->rows[side]);
	if (held)
		query->from[side] = choice_selection(&choice, sides->rows[side]);
	call->viewer = own;
	call->model = own->model;
	return held;
}

static bool compare(struct call *call, struct sides *sides)
{
	struct viewer *after = call->viewer;
	struct viewer *before = YAJL_IS_TRUE(call_member(call->request, "other_trace")) ? after->before : after;
	if (!before)
		return fail_usage(call->err, "there is no other trace: start the viewer with --before FILE");
	struct comparison_query query = {.group = call_list(call, call->request, "group"),
	                                 .show = call_list(call, call->request, "show"),
	                                 .per_second = YAJL_IS_TRUE(call_member(call->request, "per_second"))};
	if (!choose_side(call, before, BEFORE, sides, &query) || !choose_side(call, after, AFTER, sides, &query))
		return false;
	return (!strcmp(query.from[BEFORE].table, query.from[AFTER].table) ||
	        fail_usage(call->err, "both sides must be of one table")) &&
	       comparison_run(&query, &sides->comparison, call->err);
}

static bool compare_rows(struct call *call, size_t limit, struct result **rows_out)
{
	SCOPED(sides) struct sides sides = {0};
	const char *sort = call_optional_text(call, call->request, "sort");
	return compare(call, &sides) &&
	       diff_rows(&sides.comparison, sort, limit, &(struct threshold){0}, rows_out, call->err);
}

bool answer_compare_csv(struct call *call)
{
	SCOPED(result) struct result *rows = NULL;
	return compare_rows(call, MOST_CSV_ROWS, &rows) && reply_with_csv(call, rows);
}

bool answer_compare(struct call *call)
{
	SCOPED(result) struct result *rows = NULL;
	if (!compare_rows(call, MOST_ROWS, &rows))
		return false;
	JSON_OBJECT(call->out, NULL) {
		json_add_sheet(call->out, "rows", rows);
		JSON_ARRAY(call->out, "totals")
			VEC_FOR(column, &rows->columns)
				json_add_value(call->out, NULL, NULL, column->total);
	}
	return true;
}

bool answer_compare_stacks(struct call *call)
{
	SCOPED(sides) struct sides sides = {0};
	SCOPED(vec) struct compared_tree tree = {.finest = FINEST_SHARE};
	if (!compare(call, &sides) || !compared_tree_build(&sides.comparison, &tree, call->err))
		return false;
	SCOPED(vec) VEC(const struct compared_node *) nodes = {0};
	for (size_t id = 0; id < tree.count;) {
		const struct compared_node *node = &tree.items[id];
		bool is_drawn = !id || node->width > tree.items->width / FINEST_SHARE;
		if (is_drawn)
			vec_push(&nodes, node);
		id = is_drawn ? id + 1 : node->end;
	}
	struct buffer *out = call->out;
	JSON_OBJECT(out, NULL) {
		json_add_text(out, "type", column_type_name(sides.comparison.measures.items->type));
		JSON_ARRAY(out, "name")
			VEC_FOR(node, &nodes)
				json_add_text(out, NULL, (*node)->name.text);
		JSON_ARRAY(out, "module")
			VEC_FOR(node, &nodes)
				json_add_text(out, NULL, (*node)->module.text);
		JSON_ADD_EACH(out, "depth", node, &nodes, (*node)->depth);
		JSON_ADD_EACH(out, "width", node, &nodes, (*node)->width);
		JSON_ADD_EACH(out, "before", node, &nodes, (*node)->total[BEFORE]);
		JSON_ADD_EACH(out, "after", node, &nodes, (*node)->total[AFTER]);
	}
	return true;
}
