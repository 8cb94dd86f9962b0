#include "report/call_rows.h"

#include "model/stacks.h"
#include "report/cell.h"
#include "report/outline.h"
#include "report/sheet.h"

// Unless told, a tree in text shows this many nodes at most, and none under 1% of it.
enum {
	DEFAULT_TREE_ROWS = 150,
	FINEST_SHARE = 100
};

struct string node_name(const struct model *model, const struct tree_node *node)
{
	if (node->function)
		return model_text(model, model->stacks->functions.items[node->function].name);
	return node->label.kind == VALUE_TEXT ? (struct string){node->label.text, node->label.length}
	                                      : (struct string){0};
}

struct string node_module(const struct model *model, const struct tree_node *node)
{
	return model_text(model, node->function ? model->stacks->functions.items[node->function].module : 0);
}

static void call_rows_add_columns(struct result *result)
{
	result_add_column(result, "self_ns", TYPE_DURATION);
	result_add_column(result, "self_percent", TYPE_PERCENT);
	result_add_column(result, "total_ns", TYPE_DURATION);
	result_add_column(result, "total_percent", TYPE_PERCENT);
	result_add_column(result, "module", TYPE_TEXT);
	result_add_column(result, "function", TYPE_TEXT);
}

static void call_rows_add(struct result *result, const struct tree *tree, const struct tree_node *node,
                          struct string name)
{
	result_add(result, value_integer(node->self));
	result_add(result, cell_percent(node->self, tree->selected_weight));
	result_add(result, value_integer(node->total));
	result_add(result, cell_percent(node->total, tree->selected_weight));
	result_add(result, value_text(node_module(result->model, node)));
	result_add(result, value_text(name));
}

static int compare_totals(const void *left, const void *right)
{
	const struct tree_node *a = *(const struct tree_node **)left, *b = *(const struct tree_node **)right;
	return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a, b);
}

static int compare_selves(const void *left, const void *right)
{
	const struct tree_node *a = *(const struct tree_node **)left, *b = *(const struct tree_node **)right;
	return a->self != b->self ? COMPARE(b->self, a->self) : compare_totals(left, right);
}

struct ranking {
	VEC(const struct tree_node *) nodes;
};

static struct ranking rank_nodes(const struct tree *tree, bool by_total, int64_t least)
{
	struct ranking ranking = {0};
	VEC_FOR(node, &tree->nodes)
		if (node->depth && node->total >= least)
			vec_push(&ranking.nodes, node);
	vec_sort(&ranking.nodes, by_total ? compare_totals : compare_selves);
	return ranking;
}

struct result *call_rows_flat(struct model *model, const struct tree *tree, bool by_total, size_t limit)
{
	SCOPED(vec) struct ranking ranking = rank_nodes(tree, by_total, 0);
	struct result *result = result_create(model);
	call_rows_add_columns(result);
	for (size_t i = 0; i < MIN(limit, ranking.nodes.count); i++)
		call_rows_add(result, tree, ranking.nodes.items[i], node_name(model, ranking.nodes.items[i]));
	result->full_row_count = ranking.nodes.count;
	return result;
}

bool call_rows_write_flat(const struct request *request, const struct tree *tree, bool are_times, struct output *out,
                          struct error *err)
{
	static const char *const orders[] = {"self", "total", "self_ns", "total_ns"};
	const char *sort = request->options[OPTION_SORT];
	unsigned order = 0;
	if (sort && !parse_choice("order", sort, orders, are_times ? COUNT_OF(orders) : 2, &order, err))
		return false;
	size_t limit = limit_rows(request->limit, out, DEFAULT_TEXT_ROWS);
	SCOPED(result) struct result *result = call_rows_flat(request->model, tree, order % 2, limit);
	for (size_t i = 0; !are_times && i < 2; i++)
		result->columns.items[sheet_column(result, orders[2 + i])] =
		        (struct result_column){orders[i], TYPE_COUNT};
	sheet_write(
	        &(struct sheet){result, .plain_headings = true,
	                        .columns = "self_ns self self_percent total_ns total total_percent function module"},
	        out);
	return true;
}

bool *call_rows_choose(const struct tree *tree, size_t limit, int64_t least)
{
	SCOPED(vec) struct ranking ranking = rank_nodes(tree, true, least);
	bool *chosen = mem_zarray(tree->nodes.count, sizeof(bool));
	for (size_t i = 0; i < MIN(limit, ranking.nodes.count); i++)
		chosen[ranking.nodes.items[i] - tree->nodes.items] = true;
	return chosen;
}

static void add_outlined(struct result *result, const struct tree *tree, const bool *chosen)
{
	SCOPED(outline) struct outline outline = {.chains = true};
	for (size_t i = 1; i < tree->nodes.count; i++)
		if (chosen[i])
			vec_push(&outline.depths, tree->nodes.items[i].depth - 1);
	SCOPED(buffer) struct buffer text = {0};
	for (size_t i = 1; i < tree->nodes.count; i++) {
		if (!chosen[i])
			continue;
		struct string name = node_name(result->model, &tree->nodes.items[i]);
		text.count = 0;
		outline_add_next(&outline, &text);
		buffer_add(&text, name.text, name.length);
		struct value kept = result_keep(result, buffer_text(&text), text.count);
		call_rows_add(result, tree, &tree->nodes.items[i], (struct string){kept.text, kept.length});
	}
}

static void add_numbered(struct result *result, const struct tree *tree, const bool *chosen)
{
	result_add_column(result, "id", TYPE_NUMBER);
	result_add_column(result, "parent_id", TYPE_NUMBER);
	result_add_column(result, "depth", TYPE_NUMBER);
	for (size_t i = 1; i < tree->nodes.count; i++) {
		const struct tree_node *node = &tree->nodes.items[i];
		if (!chosen[i])
			continue;
		call_rows_add(result, tree, node, node_name(result->model, node));
		result_add(result, value_integer((int64_t)i));
		result_add(result, value_integer(node->parent ? node->parent : MISSING));
		result_add(result, value_integer(node->depth - 1));
	}
}

uint32_t call_rows_finest(const struct request *request, const struct output *out)
{
	return out->format == FORMAT_TEXT && !request->limit ? FINEST_SHARE : 0;
}

static bool has_all_weight(const struct tree *tree, const bool *chosen)
{
	uint64_t weight = 0;
	for (size_t i = 1; i < tree->nodes.count; i++)
		weight += chosen[i] ? tree->nodes.items[i].self : 0;
	return weight == (uint64_t)tree->nodes.items[0].total;
}

void call_rows_write_tree(const struct request *request, const struct tree *tree, bool show_self, struct output *out)
{
	bool is_text = out->format == FORMAT_TEXT;
	bool is_coarse = call_rows_finest(request, out) && tree->nodes.items[0].total;
	int64_t least = is_coarse ? tree->nodes.items[0].total / FINEST_SHARE : 0;
	SCOPED(mem) bool *chosen = call_rows_choose(tree, limit_rows(request->limit, out, DEFAULT_TREE_ROWS), least);
	SCOPED(result) struct result *result = result_create(request->model);
	call_rows_add_columns(result);
	if (is_text)
		add_outlined(result, tree, chosen);
	else
		add_numbered(result, tree, chosen);
	result->full_row_count = is_coarse ? result->row_count : tree->nodes.count - 1;
	sheet_write(&(struct sheet){result, .plain_headings = true,
	                            .columns = show_self ? "total_ns total_percent self_ns function module"
	                                                 : "total_ns total_percent function module"},
	            out);
	if (is_coarse && !has_all_weight(tree, chosen))
		output_paragraph(out, INK_FAINT, "Lighter paths are left out: --limit all shows every row.");
}
