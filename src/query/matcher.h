// Gives equal ids to the names and call paths of two traces that stand for the same thing, though they come from two
// runs or two builds: a frame goes by its function alone, without the compiler's suffixes or an address, and the
// recorded commands go by one name.
#pragma once

#include "base/pairmap.h"
#include "model/stacks.h"

enum side {
	BEFORE,
	AFTER,
	SIDES
};

struct matched_path {
	uint32_t parent, name; // path 0 is empty
	uint32_t module;       // a name too; that of the last side to have the path
};

struct matcher {
	struct model *models[SIDES];
	struct string commands[SIDES]; // the programs' names, or NULL
	struct strings names;
	VEC(struct matched_path) paths; // a parent comes before its children
	struct pairmap path_by_step;
	VEC(struct matched_path) known_functions[SIDES]; // by function: its name, if that is not 0, and module
	VEC(uint32_t) known_paths[SIDES], chain;
	struct buffer scratch;
};

void matcher_init(struct matcher *matcher, struct model *before, struct model *after);
void matcher_cleanup(struct matcher *matcher);

// An id in `names`; 0 for NULL.
uint32_t matcher_name(struct matcher *matcher, enum side side, struct string text);
uint32_t matcher_function(struct matcher *matcher, enum side side, struct string function);

// The path for one of a side's model, whose stacks are loaded.
uint32_t matcher_path(struct matcher *matcher, enum side side, uint32_t path);

// Appends its frames as a stack column spells them.
void matcher_format(struct matcher *matcher, uint32_t path, struct buffer *out);
