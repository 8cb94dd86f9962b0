#include "report/call_rows.h"
#include "report/cell.h"
#include "report/grouped.h"
#include "report/shares.h"
#include "report/sheet.h"

// In the order of `groupings`, in which function comes first and is no pivot.
static const struct {
	const char *group, *columns;
	bool is_by_owner; // so the time of softirqs is shown apart, if the trace knows it
} pivots[] = {
        {0},
        {"process,pid,process_key", "cpu_ns percent interrupt_ns samples pid process", true},
        {"process", "cpu_ns percent interrupt_ns samples process", true},
        {"process,pid,thread,tid,thread_key", "cpu_ns percent interrupt_ns samples tid thread pid process", true},
        {"module", "cpu_ns percent samples module"},
        {"module,function,file,line", "cpu_ns percent function file line module"},
};
static const char *const groupings[] = {"function", "process", "program", "thread", "module", "line", NULL};

static bool write_pivot(const struct request *request, struct output *out, struct error *err)
{
	const char *show = "sum(weight_ns) as cpu_ns, count as samples";
	// Windows says of each sample whether it fell in a DPC or ISR, also where those were not recorded.
	if (pivots[request->by].is_by_owner &&
	    (request->model->is_windows || request->model->trace->row_counts[EVENT_interrupt]))
		show = "sum(run_ns) as cpu_ns, count as samples, sum(interrupt_ns) as interrupt_ns";
	struct pivot pivot = {request_selection(request, "samples"), pivots[request->by].group, show,
	                      request->options[OPTION_SORT], limit_rows(request->limit, out, DEFAULT_TEXT_ROWS)};
	SCOPED(result) struct result *result = NULL;
	if (!shares_run(request->model, &pivot, &result, err))
		return false;
	sheet_write(&(struct sheet){result, .columns = pivots[request->by].columns, .plain_headings = true}, out);
	return true;
}

static bool build(const struct request *request, enum tree_shape shape, uint32_t most_depth, uint32_t finest,
                  struct tree **tree_out, struct error *err)
{
	struct tree_query query = {.from = request_selection(request, "samples"),
	                           .weight = "weight_ns",
	                           .group = shape == TREE_TOP_DOWN ? "process" : NULL,
	                           .shape = shape,
	                           .function = request->options[OPTION_FUNCTION],
	                           .most_depth = most_depth,
	                           .finest = finest};
	return tree_build(request->model, &query, tree_out, err);
}

static bool write_functions(const struct request *request, struct output *out, struct error *err)
{
	SCOPED(tree) struct tree *tree = NULL;
	return build(request, TREE_FUNCTIONS, 0, 0, &tree, err) && call_rows_write_flat(request, tree, true, out, err);
}

static bool write_tree(const struct request *request, struct output *out, struct error *err)
{
	bool inverted = request->options[OPTION_INVERTED];
	enum tree_shape shape = inverted ? TREE_INVERTED : TREE_TOP_DOWN;
	if (request->options[OPTION_FUNCTION])
		shape = inverted ? TREE_CALLERS : TREE_CALLEES;
	SCOPED(tree) struct tree *tree = NULL;
	if (!build(request, shape, 0, call_rows_finest(request, out), &tree, err))
		return false;
	call_rows_write_tree(request, tree, !inverted, out);
	return true;
}

static void add_relative(struct result *result, const char *relation, const struct tree_node *node, int64_t weight_ns,
                         const struct tree *tree)
{
	result_add(result, value_text(string_of(relation)));
	result_add(result, value_integer(weight_ns));
	result_add(result, cell_percent(weight_ns, tree->selected_weight));
	result_add(result, value_text(node_module(result->model, node)));
	result_add(result, value_text(node_name(result->model, node)));
}

// Adds a node's children, and returns how many the limit left out.
static size_t add_relatives(struct result *result, const char *relation, const struct tree *tree,
                            const struct tree_node *node, size_t limit)
{
	const struct tree_node *nodes = tree->nodes.items;
	size_t count = 0;
	for (const struct tree_node *child = node + 1; child < nodes + node->end; child = nodes + child->end)
		if (count++ < limit)
			add_relative(result, relation, child, child->total, tree);
	return count - MIN(count, limit);
}

// A name without a module can stand for several functions. Each gets its own rows.
static bool write_relatives(const struct request *request, struct output *out, struct error *err)
{
	SCOPED(tree) struct tree *callers = NULL, *callees = NULL;
	if (!build(request, TREE_CALLERS, 2, 0, &callers, err) || !build(request, TREE_CALLEES, 2, 0, &callees, err))
		return false;
	SCOPED(result) struct result *result = result_create(request->model);
	result_add_column(result, "relation", TYPE_TEXT);
	result_add_column(result, "cpu_ns", TYPE_DURATION);
	result_add_column(result, "percent", TYPE_PERCENT);
	result_add_column(result, "module", TYPE_TEXT);
	result_add_column(result, "function", TYPE_TEXT);
	size_t limit = limit_rows(request->limit, out, DEFAULT_TEXT_ROWS / 2), left_out = 0;
	VEC_FOR(node, &callees->nodes) {
		if (node->depth != 1)
			continue;
		VEC_FOR(same, &callers->nodes)
			if (same->depth == 1 && same->function == node->function)
				left_out += add_relatives(result, "caller", callers, same, limit);
		add_relative(result, "total", node, node->total, callees);
		add_relative(result, "self", node, node->self, callees);
		left_out += add_relatives(result, "callee", callees, node, limit);
	}
	sheet_write(&(struct sheet){result, .columns = "relation cpu_ns percent function module",
	                            .plain_headings = true, .left_out = left_out},
	            out);
	return true;
}

static bool check(const struct request *request, enum format format, struct error *err)
{
	(void)format;
	static const enum report_option views[] = {OPTION_TREE, OPTION_INVERTED, OPTION_FUNCTION};
	for (size_t i = 0; i < COUNT_OF(views); i++)
		if ((request->by && !request_excludes(request, OPTION_BY, views[i], err)) ||
		    !request_excludes(request, OPTION_SORT, views[i], err))
			return false;
	return true;
}

static bool run(const struct request *request, struct output *out, struct error *err)
{
	if (!request->model->trace->row_counts[EVENT_sample] && out->format == FORMAT_TEXT)
		return grouped_explain_nothing(request, "samples", out, err);
	if (request->options[OPTION_TREE] || request->options[OPTION_INVERTED])
		return write_tree(request, out, err);
	if (request->options[OPTION_FUNCTION])
		return write_relatives(request, out, err);
	return request->by ? write_pivot(request, out, err) : write_functions(request, out, err);
}

const struct report cpu_report = {
        .help = "CPU time: --tree, --inverted, --function NAME",
        .options = TAKES(BY) | TAKES(TREE) | TAKES(INVERTED) | TAKES(FUNCTION) | TAKES_FILTERS | TAKES(SORT) |
                   TAKES(LIMIT),
        .groupings = groupings,
        .check = check,
        .run = run,
};
