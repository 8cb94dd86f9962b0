// The call tree of a comparison: its rows' first measure, added up along their keys, of which the last is a stack.
#pragma once

#include "query/comparison.h"

struct compared_node {
	struct string name, module; // the module is NULL for what is not a function
	uint32_t depth;
	uint32_t end; // the index after its last descendant
	int64_t total[SIDES], self[SIDES];
	// The larger side of each stack under it, added up: in a flame graph, both what came and what went take room.
	int64_t width;
};

// Node 0 is the root. Each comes before its children, and those go widest first. The comparison outlives it.
struct compared_tree {
	struct compared_node *items;
	size_t count, capacity;
	// The caller may set this first. Nodes narrower than that part of the whole may then be left out.
	uint32_t finest;
};

bool compared_tree_build(struct comparison *comparison, struct compared_tree *tree, struct error *err);
