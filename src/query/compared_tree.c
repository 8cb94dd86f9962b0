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
	struct idmap by_name;   // under a parent
	struct pairmap by_path; // likewise
	uint32_t *wide_parts;   // by path: as much of it as may be wide enough; NULL if all is
	VEC(uint32_t) chain;
};

static void grower_cleanup(struct grower *grower)
{
	vec_free(&grower->sprouts);
	idmap_cleanup(&grower->by_name);
	pairmap_cleanup(&grower->by_path);
	free(grower->wide_parts);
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
	for (; path && !(id = pairmap_get(&grower->by_path, path, base)); path = paths[path].parent)
		vec_push(&grower->chain, path);
	for (id = id ? id : base; grower->chain.count;) {
		path = grower->chain.items[--grower->chain.count];
		id = add_sprout(grower, id, paths[path].name, paths[path].module);
		*pairmap_slot(&grower->by_path, path, base) = id;
	}
	return id;
}

static int64_t amount_of(const struct comparison *comparison, size_t row, enum side side)
{
	return llround(fmin(fmax(value_number(comparison_value(comparison, row, 0, side)), 0), 0x1p62));
}

static int64_t width_of(const struct comparison *comparison, size_t row)
{
	return MAX(amount_of(comparison, row, BEFORE), amount_of(comparison, row, AFTER));
}

// Under no key is a path wider than under all of them together.
static uint32_t *find_wide_parts(const struct comparison *comparison, uint32_t finest)
{
	const struct matched_path *paths = comparison->matcher.paths.items;
	size_t count = comparison->matcher.paths.count;
	SCOPED(mem) int64_t *widths = mem_zarray(count, sizeof(*widths));
	for (size_t row = 0; row < comparison->row_count; row++) {
		int64_t *width = &widths[comparison_key(comparison, row, comparison->keys.count - 1).integer];
		*width = add_saturating(*width, width_of(comparison, row));
	}
	for (size_t path = count - 1; path; path--)
		widths[paths[path].parent] = add_saturating(widths[paths[path].parent], widths[path]);
	uint32_t *parts = mem_zarray(count, sizeof(*parts));
	for (size_t path = 1; path < count; path++)
		parts[path] = widths[path] >= widths[0] / finest ? path : parts[paths[path].parent];
	return parts;
}

static void grow_row(struct grower *grower, const struct comparison *comparison, size_t row)
{
	uint32_t id = 0;
	bool is_cut = false;
	for (size_t i = 0; i < comparison->keys.count; i++) {
		struct value key = comparison_key(comparison, row, i);
		bool is_stack = comparison->keys.items[i].type == TYPE_STACK;
		bool may_cut = grower->wide_parts && i == comparison->keys.count - 1;
		int64_t path = may_cut ? grower->wide_parts[key.integer] : key.integer;
		is_cut = path != key.integer;
		id = is_stack && key.integer ? grow_path(grower, id, path)
		     : is_stack              ? grow_named(grower, id, (struct value){0}, "[no stack]")
		                             : grow_named(grower, id, key, "[unknown]");
	}
	struct compared_node *node = &grower->sprouts.items[id].node;
	node->width = add_saturating(node->width, is_cut ? width_of(comparison, row) : 0);
	for (enum side side = BEFORE; side < SIDES; side++) {
		int64_t *sum = is_cut ? &node->total[side] : &node->self[side];
		*sum = add_saturating(*sum, amount_of(comparison, row, side));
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
	grower.wide_parts = tree->finest ? find_wide_parts(comparison, tree->finest) : NULL;
	vec_push(&grower.sprouts, (struct sprout){{string_of("all")}});
	for (size_t row = 0; row < comparison->row_count; row++)
		grow_row(&grower, comparison, row);
	add_up(&grower);
	lay_out(&grower, tree);
	return true;
}
