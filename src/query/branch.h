// The pivot table as a tree that is opened one row at a time. Each group column is a level, except that a stack column
// is a level for each frame; the events themselves come last. Every column of the table must be loaded.
#pragma once

#include "query/narrow.h"
#include "query/terms.h"
#include "query/tree.h"

struct level {
	unsigned column;
	enum tree_shape shape; // of a stack column; not TREE_FUNCTIONS
	uint32_t function;     // for callers and callees
};

static inline bool level_is_outwards(const struct level *level)
{
	return level->shape == TREE_INVERTED || level->shape == TREE_CALLERS;
}

// Whether its stacks begin at `function`.
static inline bool level_is_anchored(const struct level *level)
{
	return level->shape == TREE_CALLEES || level->shape == TREE_CALLERS;
}

// The step to a level's first frame, or to a later one.
struct step level_step(const struct level *level, uint32_t function, bool first);

struct layout {
	const struct table_decl *decl;
	VEC(struct level) levels;
	struct terms shown, sorted;
};

bool layout_add_level(struct layout *layout, struct level level, struct error *err);

// In the words of query/pivot.h. Call it after adding the levels.
bool layout_set_terms(struct layout *layout, const char *show, const char *sort, struct error *err);
void layout_cleanup(struct layout *layout);

// What makes one row heavier than another: the sum or count that it is sorted by, or else the first that is shown.
struct aggregate layout_weight(const struct layout *layout);

struct child {
	struct step step;
	uint32_t event_count;
};

// The children of one row, in order. Any number of threads may read it.
struct branch {
	unsigned level; // the number of levels if they are events
	uint32_t count, heaviest;
	struct child *children; // NULL for events
	struct value *values;   // by child and shown term
	struct rows events;
	struct value *totals; // only of the root
};

// `rows` are the selected events under the steps of `row` that come before its last frames (steps_before_frames), or
// under some of those frames too. A row that is not there has no children.
bool branch_open(const struct layout *layout, const struct rows *rows, struct steps row, struct branch **branch_out,
                 struct error *err);
void branch_free(struct branch *branch);
DEFINE_CLEANUP(branch, branch_free)

size_t branch_size_bytes(const struct layout *layout, const struct branch *branch);
struct child branch_child(const struct branch *branch, uint32_t index);
struct value branch_value(const struct layout *layout, const struct branch *branch, uint32_t index, size_t term);

// The index of the child with this step, or the number of children.
uint32_t branch_find(const struct branch *branch, struct step step);
