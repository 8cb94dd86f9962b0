// The part of a call tree that is wide enough to draw. A whole tree can have many times more nodes than there are
// stacks; this never makes those that it would leave out.
#pragma once

#include "query/tree.h"

struct flame_query {
	unsigned stack;    // a column
	int weight, group; // columns, or -1: as in struct tree_query
	bool inverted;
	uint32_t finest; // a node is left out if it has less than this part of the whole
};

// The columns are loaded. The nodes have no `count`.
bool flame_build(const struct rows *rows, struct flame_query query, struct tree **tree_out, struct error *err);
