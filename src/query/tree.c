#include "query/tree.h"

#include <strings.h>

#include "base/cancel.h"
#include "base/suggest.h"
#include "model/plain_weights.h"
#include "model/stacks.h"
#include "query/aggregate.h"
#include "query/flame.h"
#include "query/order.h"

enum {
	MOST_NODES = 1 << 26
};

// Steps to children that are not functions. Those for groups count down from the second.
#define STEP_NO_STACK UINT32_MAX
#define STEP_FIRST_GROUP (UINT32_MAX - 1)

// A tree as it grows: a node comes after its parent, and its total and count do not yet include its children's.
struct growth {
	struct model *model;
	const struct tree_query *query;
	uint32_t last_depth; // no node is deeper
	VEC(struct tree_node) nodes;
	struct pairmap children; // by parent and step
	struct idmap groups;     // a step for each value
	struct pairmap reached;  // top down, the node by path, and by the node that the path hangs from
	VEC(uint32_t) chain;
	uint32_t *matches; // by path: the outermost or innermost part of it that ends in the query's function, or 0
};

static void growth_cleanup(struct growth *growth)
{
	vec_free(&growth->nodes);
	pairmap_cleanup(&growth->children);
	idmap_cleanup(&growth->groups);
	pairmap_cleanup(&growth->reached);
	vec_free(&growth->chain);
	free(growth->matches);
}

static uint32_t add_child(struct growth *growth, uint32_t parent, uint32_t step, struct value label)
{
	uint32_t function = step < growth->model->stacks->functions.count ? step : 0;
	vec_push(&growth->nodes, (struct tree_node){label, function, parent, growth->nodes.items[parent].depth + 1});
	return growth->nodes.count - 1;
}

static uint32_t find_child(struct growth *growth, uint32_t parent, uint32_t step, struct value label)
{
	uint32_t *id = pairmap_slot(&growth->children, parent, step);
	if (!*id)
		*id = add_child(growth, parent, step, label);
	return *id;
}

static uint32_t find_callee(struct growth *growth, uint32_t parent, uint32_t path)
{
	const struct model *model = growth->model;
	// Whole paths differ from each other, so one that has not been reached is a new node.
	bool is_new = growth->query->shape == TREE_TOP_DOWN || growth->query->shape == TREE_FUNCTIONS;
	return (is_new ? add_child : find_child)(growth, parent, model->stacks->paths.items[path].function,
	                                         value_text(path_label(model, path)));
}

// The node for the part of `path` below `outer`. Each path is walked only once for each base.
static uint32_t descend(struct growth *growth, uint32_t base, uint32_t outer, uint32_t path)
{
	uint32_t node = 0;
	for (; path != outer && !(node = pairmap_get(&growth->reached, path, base));
	     path = growth->model->stacks->paths.items[path].parent)
		vec_push(&growth->chain, path);
	node = node ? node : base;
	while (growth->chain.count) {
		path = growth->chain.items[--growth->chain.count];
		if (growth->nodes.items[node].depth < growth->last_depth)
			node = find_callee(growth, node, path);
		*pairmap_slot(&growth->reached, path, base) = node;
	}
	return node;
}

static uint32_t ascend(struct growth *growth, uint32_t node, uint32_t path)
{
	for (; path && growth->nodes.items[node].depth < growth->last_depth;
	     path = growth->model->stacks->paths.items[path].parent)
		node = find_callee(growth, node, path);
	return node;
}

static void add_stack(struct growth *growth, uint32_t base, uint32_t path, int64_t weight, uint64_t count)
{
	const struct path *paths = growth->model->stacks->paths.items;
	enum tree_shape shape = growth->query->shape;
	uint32_t id, length = 1;
	if (!path) {
		static const char label[] = "[no stack]";
		id = find_child(growth, base, STEP_NO_STACK, value_text((struct string){label, sizeof(label) - 1}));
	} else if (shape == TREE_INVERTED || shape == TREE_CALLERS) {
		path = growth->matches ? growth->matches[path] : path;
		id = ascend(growth, base, path);
		length = paths[path].depth;
	} else {
		uint32_t outer = growth->matches ? paths[growth->matches[path]].parent : 0;
		id = descend(growth, base, outer, path);
		length = paths[path].depth - paths[outer].depth;
	}
	struct tree_node *node = &growth->nodes.items[id];
	node->total = add_saturating(node->total, weight);
	node->count += count;
	if (node->depth == growth->nodes.items[base].depth + length)
		node->self = add_saturating(node->self, weight);
}

static bool no_such_function(const struct model *model, const char *typed, struct error *err)
{
	SCOPED(vec) VEC(const char *) names = {0};
	VEC_FOR(function, &model->stacks->functions)
		if (function->label)
			vec_push(&names, model_text(model, strchr(typed, '!') ? function->label : function->name).text);
	const char *nearest = suggest_nearest(typed, names.items, names.count);
	for (size_t i = 0; !nearest && *typed && i < names.count; i++)
		nearest = strcasestr(names.items[i], typed) ? names.items[i] : NULL;
	if (nearest)
		return fail_usage(err, "no stack has the function '%.200s': did you mean '%.200s'?", typed, nearest);
	return fail_usage(err, "no stack has the function '%.200s'", typed);
}

// Compares but for case and spaces.
static int compare_loosely(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, " ");
		b += strspn(b, " ");
		if (!*a || strncasecmp(a, b, 1) != 0)
			return *a || *b;
	}
}

static bool mark_functions(const struct model *model, const char *typed, int (*compare)(const char *, const char *),
                           bool *marks)
{
	bool any = false;
	for (size_t id = 1; id < model->stacks->functions.count; id++) {
		const struct function *function = &model->stacks->functions.items[id];
		any |= marks[id] = !compare(model_known_text(model, function->name).text, typed) ||
		                   !compare(model_known_text(model, function->label).text, typed);
	}
	return any;
}

static bool find_matches(struct growth *growth, struct error *err)
{
	const struct model *model = growth->model;
	const char *typed = growth->query->function ? growth->query->function : "";
	SCOPED(mem) bool *marks = mem_zarray(model->stacks->functions.count, sizeof(*marks));
	if (!mark_functions(model, typed, strcmp, marks) && !mark_functions(model, typed, compare_loosely, marks))
		return no_such_function(model, typed, err);
	growth->matches = mem_zarray(model->stacks->paths.count, sizeof(*growth->matches));
	for (uint32_t id = 1; id < model->stacks->paths.count; id++) {
		const struct path *path = &model->stacks->paths.items[id];
		uint32_t inherited = growth->matches[path->parent];
		bool replaces = marks[path->function] && (!inherited || growth->query->shape == TREE_CALLERS);
		growth->matches[id] = replaces ? id : inherited;
	}
	return true;
}

// The columns that a query names. An absent one is -1.
struct tree_columns {
	const struct table_decl *decl;
	int stack, weight, group;
};

static bool find_column(const struct table_decl *decl, const char *name, int *column_out, struct error *err)
{
	unsigned column = -1;
	bool found = !name || column_decl_find(decl, name, &column, err);
	*column_out = (int)column;
	return found;
}

static bool find_columns(const struct model *model, const struct tree_query *query, struct tree_columns *columns,
                         struct error *err)
{
	if (!table_find(model, query->from.table, &columns->decl, err) ||
	    !find_column(columns->decl, query->stack ? query->stack : "stack", &columns->stack, err) ||
	    !find_column(columns->decl, query->weight, &columns->weight, err) ||
	    !find_column(columns->decl, query->group, &columns->group, err))
		return false;
	const struct column_decl *all = columns->decl->columns;
	if (all[columns->stack].type != TYPE_STACK)
		return fail_usage(err, "the column %s does not hold stacks", all[columns->stack].name);
	if (query->weight && !column_type_is_quantity(all[columns->weight].type))
		return fail_usage(err, "the column %s cannot be added up", all[columns->weight].name);
	return true;
}

static uint64_t optional_bit(int column)
{
	return column < 0 ? 0 : column_bit(column);
}

static uint32_t find_group(struct growth *growth, enum column_type type, int64_t raw)
{
	uint32_t *step = idmap_slot(&growth->groups, raw);
	if (!*step)
		*step = STEP_FIRST_GROUP - (growth->groups.count - 1);
	return find_child(growth, 0, *step, value_of(growth->model, type, raw));
}

static bool grow(struct growth *growth, const struct tree_columns *columns, const struct rows *rows, struct tree *tree,
                 struct error *err)
{
	SCOPED(grouping) struct grouping grouping;
	grouping_init(&grouping, rows, column_bit(columns->stack) | optional_bit(columns->group));
	struct aggregate sum = {columns->weight < 0 ? AGGREGATE_ROWS : AGGREGATE_SUM, MAX(columns->weight, 0)};
	SCOPED(summary) struct summary *summary = summary_create(&grouping, &sum, 1);
	tree->weight_type = shown_type(growth->model, aggregate_type(columns->decl, &sum));

	vec_extend_to(&growth->nodes, 1);
	for (uint32_t slot = 0; slot < grouping.slot_count; slot++) {
		if (slot % (16 * BLOCK_ROWS) == 0 && !cancel_check(err))
			return false;
		if (!summary_rows(summary, slot))
			continue;
		int64_t weight = MAX(summary_raw(summary, &sum, slot), 0);
		uint32_t path = MAX(grouping_key(&grouping, slot, columns->stack), 0), base = 0;
		tree->selected_weight = add_saturating(tree->selected_weight, weight);
		if (growth->matches && !growth->matches[path])
			continue;
		if (columns->group >= 0)
			base = find_group(growth, rows_type(rows, columns->group),
			                  grouping_key(&grouping, slot, columns->group));
		add_stack(growth, base, path, weight, summary_rows(summary, slot));
		if (growth->nodes.count > MOST_NODES)
			return fail(err, "the tree has over %d nodes: choose fewer rows or levels", MOST_NODES);
	}
	return true;
}

// Adds each node's weight to its parent's, and leaves the size of its subtree in `end`.
static void add_up(struct growth *growth, uint32_t summed_depth)
{
	struct tree_node *nodes = growth->nodes.items;
	for (size_t id = growth->nodes.count; id-- > 0;) {
		nodes[id].end++;
		if (!id)
			break;
		struct tree_node *parent = &nodes[nodes[id].parent];
		parent->end += nodes[id].end;
		if (nodes[id].depth <= summed_depth) {
			parent->total = add_saturating(parent->total, nodes[id].total);
			parent->count += nodes[id].count;
		}
	}
}

static int64_t get_rank(const void *context, unsigned by_label, uint32_t id)
{
	const struct growth *growth = context;
	const struct tree_node *node = &growth->nodes.items[id];
	if (!by_label)
		return node->total;
	return node->function ? (int64_t)growth->model->stacks->functions.items[node->function].label : MISSING;
}

// Puts each node before its children. They have been added up.
static void arrange(const struct growth *growth, bool largest_first, struct tree *tree)
{
	const struct tree_node *nodes = growth->nodes.items;
	uint32_t count = growth->nodes.count;
	SCOPED(mem) uint32_t *ranked = order_identity(count);
	const struct sort_key keys[] = {{TYPE_COUNT, true, 0}, {TYPE_TEXT, false, 1}};
	if (largest_first)
		order_sort(&(struct order){growth->model, keys, COUNT_OF(keys), get_rank, growth}, ranked + 1,
		           count - 1, 0);

	SCOPED(mem) uint32_t *places = mem_zarray(count, sizeof(*places));
	SCOPED(mem) uint32_t *taken = mem_zarray(count, sizeof(*taken));
	for (uint32_t i = 1; i < count; i++) {
		const struct tree_node *node = &nodes[ranked[i]];
		places[ranked[i]] = taken[node->parent] + 1;
		taken[node->parent] += node->end;
	}
	tree->nodes.items = mem_resize(tree->nodes.items, count, sizeof(*nodes));
	tree->nodes.count = tree->nodes.capacity = count;
	for (uint32_t id = 0; id < count; id++) {
		places[id] += places[nodes[id].parent];
		struct tree_node *node = &tree->nodes.items[places[id]];
		*node = nodes[id];
		node->parent = places[node->parent];
		node->end += places[id];
	}
}

// Turns a top-down tree into one level of functions, below the groups if it has any.
static void flatten(struct model *model, const struct tree_query *query, struct tree *tree)
{
	SCOPED(growth) struct growth flat = {model, query};
	vec_push(&flat.nodes, (struct tree_node){.total = tree->nodes.items->total, .count = tree->nodes.items->count});
	// By new node: where the outermost call now being walked ends.
	SCOPED(mem) uint32_t *open_until = mem_zarray(tree->nodes.count, sizeof(*open_until));
	for (uint32_t id = 1, base = 0; id < tree->nodes.count; id++) {
		const struct tree_node *node = &tree->nodes.items[id];
		bool is_group = query->group && node->depth == 1;
		uint32_t step = node->function ? node->function : is_group ? STEP_FIRST_GROUP - id : STEP_NO_STACK;
		uint32_t target = find_child(&flat, is_group ? 0 : base, step, node->label);
		base = is_group ? target : base;
		struct tree_node *sum = &flat.nodes.items[target];
		sum->self = add_saturating(sum->self, node->self);
		if (id >= open_until[target]) {
			open_until[target] = node->end;
			sum->total = add_saturating(sum->total, node->total);
			sum->count += node->count;
		}
	}
	add_up(&flat, 0);
	arrange(&flat, true, tree);
}

bool tree_build(struct model *model, const struct tree_query *query, struct tree **tree_out, struct error *err)
{
	struct tree_columns columns;
	SCOPED(rows) struct rows rows = {0};
	if (!find_columns(model, query, &columns, err) ||
	    !select_rows(model, columns.decl, &query->from,
	                 column_bit(columns.stack) | optional_bit(columns.weight) | optional_bit(columns.group), &rows,
	                 err))
		return false;

	if (query->finest && query->shape <= TREE_INVERTED && !query->most_depth) {
		struct flame_query coarse = {columns.stack, columns.weight, columns.group,
		                             query->shape == TREE_INVERTED, query->finest};
		if (!flame_build(&rows, coarse, tree_out, err))
			return false;
		// Without weights, nothing is less than the rest.
		if ((*tree_out)->selected_weight)
			return true;
		tree_free(MOVE(*tree_out));
	}
	SCOPED(growth) struct growth growth = {model, query, UINT32_MAX};
	if (query->most_depth && query->most_depth < UINT32_MAX && query->shape != TREE_FUNCTIONS)
		growth.last_depth = query->most_depth + (query->group != NULL);
	if ((query->shape == TREE_CALLERS || query->shape == TREE_CALLEES) && !find_matches(&growth, err))
		return false;
	SCOPED(tree) struct tree *tree = mem_zalloc(sizeof(*tree));
	if (!grow(&growth, &columns, &rows, tree, err) || !cancel_check(err))
		return false;
	add_up(&growth, UINT32_MAX);
	arrange(&growth, query->shape != TREE_FUNCTIONS || query->group, tree);
	if (query->shape == TREE_FUNCTIONS)
		flatten(model, query, tree);
	*tree_out = MOVE(tree);
	return true;
}

void tree_free(struct tree *tree)
{
	vec_free(&tree->nodes);
	free(tree);
}
