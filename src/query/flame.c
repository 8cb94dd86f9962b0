// The rows become leaves, one for each group and path, in the order of a walk of the paths. What is under a node is
// then a stretch of leaves. Top down, a search finds where each child's ends; inverted, the stretch is dealt out anew.
#include "query/flame.h"

#include "base/bulk.h"
#include "base/cancel.h"
#include "base/parallel.h"
#include "base/search.h"
#include "model/plain_weights.h"
#include "model/stacks.h"
#include "query/aggregate.h"
#include "query/order.h"

struct leaf {
	int64_t weight; // top down, once a group is settled: with that of its earlier leaves
	uint32_t path;  // inverted: what is left of it
} __attribute__((packed, aligned(4)));

// A node that is yet to be added, and its leaves.
struct bud {
	struct tree_node node;
	uint32_t first, end;
};

struct buds {
	struct bud *items;
	size_t count, capacity;
};

// A path's place in the walk, and the place after its last descendant.
struct extent {
	uint32_t place, end;
};

struct share {
	int64_t weight;
	uint32_t count, next;
};

struct flame {
	const struct rows *rows;
	struct flame_query query;
	const struct path *paths;
	struct extent *extents; // by path
	struct leaf *leaves;
	struct buds groups;
	uint32_t **positions; // by worker and path: one more than the index of its leaf in a group
	int64_t least;
	struct buds pending;  // the next to be added comes last
	struct share *shares; // by function
	VEC(uint32_t) functions;
	VEC(struct leaf) spare;
};

static void flame_cleanup(struct flame *flame)
{
	free(flame->extents);
	free(flame->leaves);
	vec_free(&flame->groups);
	for (unsigned worker = 0; flame->positions && worker < parallel_width(); worker++)
		free(flame->positions[worker]);
	free(flame->positions);
	vec_free(&flame->pending);
	free(flame->shares);
	vec_free(&flame->functions);
	vec_free(&flame->spare);
}

static struct extent *walk_paths(const struct stacks *stacks)
{
	const struct path *paths = stacks->paths.items;
	struct extent *extents = bulk_array(stacks->paths.count, sizeof(*extents));
	// At first `end` counts the descendants, and `place` is relative to the parent's.
	for (uint32_t id = stacks->paths.count - 1; id; id--) {
		extents[id].place = extents[paths[id].parent].end + 1;
		extents[paths[id].parent].end += extents[id].end + 1;
	}
	for (uint32_t id = 0; id < stacks->paths.count; id++) {
		extents[id].place += extents[paths[id].parent].place;
		extents[id].end += extents[id].place + 1;
	}
	return extents;
}

// Gives each row a leaf, among those of its group.
static void deal_rows(struct flame *flame)
{
	const struct rows *rows = flame->rows;
	struct flame_query query = flame->query;
	SCOPED(grouping) struct grouping grouping;
	grouping_init(&grouping, rows, query.group < 0 ? 0 : column_bit(query.group));
	SCOPED(mem) uint32_t *places = slot_starts(&grouping);
	for (uint32_t slot = 0; slot < grouping.slot_count; slot++) {
		if (places[slot] == places[slot + 1])
			continue;
		struct bud group = {{.depth = query.group >= 0}, places[slot], places[slot + 1]};
		if (query.group >= 0)
			group.node.label = value_of(rows->model, rows_type(rows, query.group),
			                            grouping_key(&grouping, slot, query.group));
		vec_push(&flame->groups, group);
	}
	flame->leaves = bulk_array(rows->count, sizeof(*flame->leaves));
	for (uint32_t first = 0; first < rows->count; first += BLOCK_ROWS) {
		uint32_t count = MIN(BLOCK_ROWS, rows->count - first), scratch[BLOCK_ROWS];
		const uint32_t *slots = grouping_slots(&grouping, first, count, scratch);
		int64_t paths[BLOCK_ROWS], weights[BLOCK_ROWS];
		rows_read(rows, query.stack, first, count, paths);
		if (query.weight >= 0)
			rows_read(rows, query.weight, first, count, weights);
		for (uint32_t i = 0; i < count; i++) {
			int64_t weight = query.weight < 0 ? 1 : weights[i] == MISSING ? 0 : weights[i];
			flame->leaves[places[slots[i]]++] = (struct leaf){weight, MAX(paths[i], 0)};
		}
	}
}

// Makes one leaf of those that have the same path, and weighs the group.
static void merge_leaves(struct leaf *leaves, struct bud *group, uint32_t *positions)
{
	uint32_t end = group->first;
	for (uint32_t i = group->first; i < group->end; i++) {
		struct leaf leaf = leaves[i];
		uint32_t *position = &positions[leaf.path];
		if (*position) {
			leaves[*position - 1].weight = add_saturating(leaves[*position - 1].weight, leaf.weight);
		} else {
			leaves[end] = leaf;
			*position = ++end;
		}
	}
	group->end = end;
	for (uint32_t i = group->first; i < end; i++) {
		positions[leaves[i].path] = 0;
		leaves[i].weight = MAX(leaves[i].weight, 0);
		group->node.total = add_saturating(group->node.total, leaves[i].weight);
	}
}

static void merge_group(void *context, size_t job, unsigned worker)
{
	struct flame *flame = context;
	if (!flame->positions[worker])
		flame->positions[worker] = bulk_array(flame->rows->model->stacks->paths.count, sizeof(uint32_t));
	merge_leaves(flame->leaves, &flame->groups.items[job], flame->positions[worker]);
}

static int64_t get_place(const void *context, unsigned first, uint32_t index)
{
	const struct flame *flame = context;
	return flame->extents[flame->leaves[first + index].path].place;
}

static void sort_group(void *context, size_t job, unsigned worker)
{
	(void)worker;
	struct flame *flame = context;
	const struct bud *group = &flame->groups.items[job];
	if (group->node.total < flame->least)
		return;
	uint32_t count = group->end - group->first;
	struct leaf *leaves = flame->leaves + group->first;
	SCOPED(mem) struct leaf *unsorted = mem_copy(leaves, count * sizeof(*leaves));
	SCOPED(mem) uint32_t *order = order_identity(count);
	order_sort(&(struct order){NULL, &(struct sort_key){TYPE_NUMBER, false, group->first}, 1, get_place, flame},
	           order, count, 0);
	for (uint32_t i = 0; i < count; i++) {
		leaves[i] = unsorted[order[i]];
		leaves[i].weight = add_saturating(leaves[i].weight, i ? leaves[i - 1].weight : 0);
	}
}

static void add_bud(struct flame *flame, const struct bud *parent, uint32_t function, struct bud bud)
{
	static const char no_stack[] = "[no stack]";
	const struct model *model = flame->rows->model;
	bud.node.label = value_text(function ? model_known_text(model, model->stacks->functions.items[function].label)
	                                     : (struct string){no_stack, sizeof(no_stack) - 1});
	bud.node.function = function;
	bud.node.depth = parent->node.depth + 1;
	vec_push(&flame->pending, bud);
}

// Each of these two adds the buds of a node's children, and returns the weight that ends at it. `depth` counts frames.

static int64_t split_top_down(struct flame *flame, const struct bud *parent, uint32_t depth, uint32_t group_first)
{
	const struct leaf *leaves = flame->leaves;
	int64_t self = 0;
	for (uint32_t first = parent->first, end; first < parent->end; first = end) {
		uint32_t path = leaves[first].path;
		bool ends_here = flame->paths[path].depth == depth;
		while (flame->paths[path].depth > depth + 1)
			path = flame->paths[path].parent;
		uint32_t limit = ends_here ? flame->extents[path].place + 1 : flame->extents[path].end;
		end = first +
		      COUNT_BEFORE(parent->end - first, i, flame->extents[leaves[first + i].path].place < limit);
		int64_t total = leaves[end - 1].weight - (first > group_first ? leaves[first - 1].weight : 0);
		if (ends_here)
			self = total;
		else if (total >= flame->least)
			add_bud(flame, parent, flame->paths[path].function, (struct bud){{.total = total}, first, end});
	}
	return self;
}

static int64_t split_inverted(struct flame *flame, const struct bud *parent)
{
	struct leaf *leaves = flame->leaves;
	flame->functions.count = flame->spare.count = 0;
	vec_reserve(&flame->spare, parent->end - parent->first);
	for (uint32_t i = parent->first; i < parent->end; i++) {
		uint32_t function = flame->paths[leaves[i].path].function;
		struct share *share = &flame->shares[function];
		if (!share->count++)
			vec_push(&flame->functions, function);
		share->weight = add_saturating(share->weight, leaves[i].weight);
	}
	int64_t self = EXCHANGE(flame->shares[0].weight, 0);
	uint32_t kept = 0;
	VEC_FOR(function, &flame->functions) {
		struct share *share = &flame->shares[*function];
		if (share->weight < flame->least)
			continue;
		uint32_t first = parent->first + kept;
		add_bud(flame, parent, *function, (struct bud){{.total = share->weight}, first, first + share->count});
		share->next = EXCHANGE(kept, kept + share->count);
	}
	for (uint32_t i = parent->first; kept && i < parent->end; i++) {
		const struct path *path = &flame->paths[leaves[i].path];
		struct share *share = &flame->shares[path->function];
		if (share->weight >= flame->least)
			flame->spare.items[share->next++] = (struct leaf){leaves[i].weight, path->parent};
	}
	memcpy(leaves + parent->first, flame->spare.items, kept * sizeof(*leaves));
	VEC_FOR(function, &flame->functions)
		flame->shares[*function] = (struct share){0};
	return self;
}

// The one that is to be added first comes last.
static int compare_buds(const void *left, const void *right)
{
	const struct bud *a = left, *b = right;
	if (a->node.total != b->node.total)
		return COMPARE(a->node.total, b->node.total);
	if (a->node.function && b->node.function)
		return strcmp(b->node.label.text, a->node.label.text);
	return a->node.function || b->node.function ? COMPARE(a->node.function, b->node.function)
	                                            : COMPARE(b->first, a->first);
}

static void add_node(struct tree *tree, struct tree_node node)
{
	const struct tree_node *nodes = tree->nodes.items;
	if (node.depth)
		for (node.parent = tree->nodes.count - 1; nodes[node.parent].depth >= node.depth;)
			node.parent = nodes[node.parent].parent;
	vec_push(&tree->nodes, node);
}

static void grow_group(struct flame *flame, const struct bud *group, struct tree *tree)
{
	for (vec_push(&flame->pending, *group); flame->pending.count;) {
		struct bud bud = flame->pending.items[--flame->pending.count];
		size_t before = flame->pending.count;
		uint32_t depth = bud.node.depth - group->node.depth;
		if (depth && !bud.node.function)
			bud.node.self = bud.node.total;
		else if (flame->query.inverted)
			bud.node.self = split_inverted(flame, &bud);
		else
			bud.node.self = split_top_down(flame, &bud, depth, group->first);
		if (!depth && bud.node.self >= flame->least)
			add_bud(flame, &bud, 0, (struct bud){{.total = bud.node.self}});
		bud.node.self = depth ? bud.node.self : 0;
		qsort(flame->pending.items + before, flame->pending.count - before, sizeof(bud), compare_buds);
		add_node(tree, bud.node);
	}
}

static void note_ends(struct tree *tree)
{
	struct tree_node *nodes = tree->nodes.items;
	for (uint32_t id = tree->nodes.count; id--;) {
		nodes[id].end = MAX(nodes[id].end, id + 1);
		nodes[nodes[id].parent].end = MAX(nodes[nodes[id].parent].end, nodes[id].end);
	}
}

bool flame_build(const struct rows *rows, struct flame_query query, struct tree **tree_out, struct error *err)
{
	const struct stacks *stacks = rows->model->stacks;
	SCOPED(flame) struct flame flame = {rows, query, stacks->paths.items};
	SCOPED(tree) struct tree *tree = mem_zalloc(sizeof(*tree));
	tree->weight_type = query.weight < 0 ? TYPE_COUNT : shown_type(rows->model, rows_type(rows, query.weight));
	deal_rows(&flame);
	if (!cancel_check(err))
		return false;
	flame.positions = mem_zarray(parallel_width(), sizeof(*flame.positions));
	parallel_for(flame.groups.count, merge_group, &flame);
	VEC_FOR(group, &flame.groups)
		tree->selected_weight = add_saturating(tree->selected_weight, group->node.total);
	flame.least = MAX(tree->selected_weight / query.finest, 1);
	if (query.inverted) {
		flame.shares = mem_zarray(stacks->functions.count, sizeof(*flame.shares));
	} else {
		flame.extents = walk_paths(stacks);
		parallel_for(flame.groups.count, sort_group, &flame);
	}

	if (query.group >= 0 || !tree->selected_weight)
		add_node(tree, (struct tree_node){.total = tree->selected_weight});
	vec_sort(&flame.groups, compare_buds);
	for (size_t i = flame.groups.count; i-- && flame.groups.items[i].node.total >= flame.least;) {
		if (!cancel_check(err))
			return false;
		grow_group(&flame, &flame.groups.items[i], tree);
	}
	note_ends(tree);
	*tree_out = MOVE(tree);
	return true;
}
