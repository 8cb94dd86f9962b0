#include "query/compared_tree.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"

// Nodes as they are made, a parent before its children.
struct grower {
	struct matcher *matcher;
	VEC(struct sprout {
		struct compared_node node;
		uint32_t parent, descendants, next_place;
	}) sprouts;
	struct idmap by_name, by_path; // each under a parent
	VEC(uint32_t) chain;
};

static void grower_cleanup(struct grower *grower)
{
	vec_free(&grower->sprouts);
	idmap_cleanup(&grower->by_name);
	idmap_cleanup(&grower->by_path);
	vec_free(&grower->chain);
}

static uint32_t add_sprout(struct grower *grower, uint32_t parent, uint32_t name, uint32_t module)
{
	const struct strings *names = &grower->matcher->names;
	struct compared_node node = {strings_get(names, name), strings_get(names, module),
	                             grower->sprouts.items[parent].node.depth + 1};
	vec_push(&grower->sprouts, (struct sprout){node, parent});
	return grower->sprouts.count - 1;
}

static uint32_t grow_named(struct grower *grower, uint32_t parent, struct value key, const char *for_null)
{
	uint32_t name = key.integer;
	if (key.kind != VALUE_TEXT) {
		SCOPED(mem)
		char *text = !key.kind                ? mem_strdup(for_null)
		             : key.kind == VALUE_REAL ? mem_printf("%g", key.real)
		                                      : mem_printf("%" PRId64, key.integer);
		name = matcher_name(grower->matcher, AFTER, string_of(text));
	}
	uint32_t *id = idmap_slot(&grower->by_name, idmap_pair(parent, name));
	return *id ? *id : (*id = add_sprout(grower, parent, name, 0));
}

static uint32_t grow_path(struct grower *grower, uint32_t base, uint32_t path)
{
	const struct matched_path *paths = grower->matcher->paths.items;
	uint32_t id = 0;
	for (; path && !(id = idmap_get(&grower->by_path, idmap_pair(base, path))); path = paths[path].parent)
		vec_push(&grower->chain, path);
	for (id = id ? id : base; grower->chain.count;) {
		path = grower->chain.items[--grower->chain.count];
		id = add_sprout(grower, id, paths[path].name, paths[path].module);
		*idmap_slot(&grower->by_path, idmap_pair(base, path)) = id;
	}
	return id;
}

static void grow_row(struct grower *grower, const struct comparison *comparison, size_t row)
{
	uint32_t id = 0;
	for (size_t i = 0; i < comparison->keys.count; i++) {
		struct value key = comparison_key(comparison, row, i);
		bool is_stack = comparison->keys.items[i].type == TYPE_STACK;
		id = is_stack && key.integer ? grow_path(grower, id, key.integer)
		     : is_stack              ? grow_named(grower, id, (struct value){0}, "[no stack]")
		                             : grow_named(grower, id, key, "[unknown]");
	}
	for (enum side side = BEFORE; side < SIDES; side++) {
		int64_t *self = &grower->sprouts.items[id].node.self[side];
		double amount = value_number(comparison_value(comparison, row, 0, side));
		*self = add_saturating(*self, llround(fmin(fmax(amount, 0), 0x1p62)));
	}
}

static void add_up(struct grower *grower)
{
	for (size_t id = grower->sprouts.count; id--;) {
		struct sprout *sprout = &grower->sprouts.items[id], *parent = &grower->sprouts.items[sprout->parent];
		struct compared_node *node = &sprout->node;
		node->width = add_saturating(node->width, MAX(node->self[BEFORE], node->self[AFTER]));
		for (enum side side = BEFORE; side < SIDES; side++)
			node->total[side] = add_saturating(node->total[side], node->self[side]);
		if (!id)
			break;
		parent->descendants += sprout->descendants + 1;
		parent->node.width = add_saturating(parent->node.width, node->width);
		for (enum side side = BEFORE; side < SIDES; side++)
			parent->node.total[side] = add_saturating(parent->node.total[side], node->total[side]);
	}
}

// A parent is at least as wide as its children, and was made before them.
static int compare_sprouts(const void *left, const void *right)
{
	const struct sprout *a = *(struct sprout *const *)left, *b = *(struct sprout *const *)right;
	return a->node.width != b->node.width ? COMPARE(b->node.width, a->node.width) : COMPARE(a, b);
}

static void lay_out(struct grower *grower, struct compared_tree *tree)
{
	SCOPED(vec) VEC(struct sprout *) order = {0};
	VEC_FOR(sprout, &grower->sprouts)
		vec_push(&order, sprout);
	vec_sort(&order, compare_sprouts);
	vec_extend_to(tree, order.count);
	VEC_FOR(at, &order) {
		struct sprout *sprout = *at, *parent = &grower->sprouts.items[sprout->parent];
		uint32_t place = parent->next_place;
		sprout->node.end = parent->next_place = place + 1 + sprout->descendants;
		sprout->next_place = place + 1;
		tree->items[place] = sprout->node;
	}
}

bool compared_tree_build(struct comparison *comparison, struct compared_tree *tree, struct error *err)
{
	if (!comparison->keys.count || comparison->keys.items[comparison->keys.count - 1].type != TYPE_STACK)
		return fail_usage(err, "a call tree needs a grouping that ends with a stack, such as process,stack");
	if (!measure_adds_up(comparison->measures.items))
		return fail_usage(err, "a call tree needs a sum or a count, which %s is not",
		                  comparison->measures.items->name);
	SCOPED(grower) struct grower grower = {&comparison->matcher};
	vec_push(&grower.sprouts, (struct sprout){{string_of("all")}});
	for (size_t row = 0; row < comparison->row_count; row++)
		grow_row(&grower, comparison, row);
	add_up(&grower);
	lay_out(&grower, tree);
	return true;
}
