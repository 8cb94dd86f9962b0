// Call trees: the weight of rows, added up along their stacks.
#pragma once

#include "query/result.h"
#include "query/select.h"

enum tree_shape {
	TREE_TOP_DOWN,  // from the threads' entries to the innermost functions
	TREE_INVERTED,  // from the innermost functions to their callers
	TREE_CALLEES,   // top down from the outermost call of `function`, in the rows that have one
	TREE_CALLERS,   // inverted from its innermost call
	TREE_FUNCTIONS, // one level: each function with its own weight, and that of the rows whose stack has it
};

struct tree_query {
	struct selection from;
	const char *stack;  // a stack column; NULL for "stack"
	const char *weight; // a column to add up; NULL counts rows
	const char *group;  // a column, such as "process", whose values make a level above the functions; or NULL
	enum tree_shape shape;
	const char *function; // `function` or `module!function`; one that the trace lacks is a usage error
	uint32_t most_depth;  // levels of functions to keep, with deeper weight left in the last one's total; 0 for all
	// If not 0, nodes with less than this part of the whole may be left out, and so may all counts. That is far
	// quicker for a large tree.
	uint32_t finest;
};

struct tree_node {
	// A function's label, "[no stack]" for rows without one, a group's value, or NULL for the root.
	struct value label;
	uint32_t function; // an index in the model's functions (model/stacks.h), or 0 if it is not one
	uint32_t parent, depth;
	uint32_t end;   // the index after its last descendant, which is its next sibling if it has one
	int64_t total;  // the weight of the rows that pass through it
	int64_t self;   // of those whose chain, in the tree's direction, ends here
	uint64_t count; // of the rows that pass through it
};

struct tree {
	// Node 0 is the root, of depth 0. Each node comes before its children, and those go largest first.
	VEC(struct tree_node) nodes;
	enum column_type weight_type;
	int64_t selected_weight; // of all the selected rows, with or without `function`
};

bool tree_build(struct model *model, const struct tree_query *query, struct tree **tree_out, struct error *err);
void tree_free(struct tree *tree);
DEFINE_CLEANUP(tree, tree_free)
