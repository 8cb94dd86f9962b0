// A critical path as a flame graph of elapsed time. Below the stack where a thread waits stands the thread that it
// waits for, with its own stack; at the bottom is code that ran, or what the last wait was for.
#pragma once

#include "model/path/path.h"
#include "report/flame_svg.h"
#include "report/glance.h"

struct path_flame {
	struct glance glance;
	VEC(struct flame_node) nodes; // the first is the root, and a parent comes before its children
	struct idmap child_by_label, end_by_stack, child_by_thread, child_by_blame;
	struct strings names;        // of the boxes that are not functions
	VEC(struct flame_box) boxes; // after path_flame_finish
};

void path_flame_init(struct path_flame *flame, const struct model *model);

// It uses the hops' notes.
void path_flame_note(struct path_flame *flame, const struct stretch *stretch);

// Leaves out the boxes under 1/finest of the whole.
void path_flame_finish(struct path_flame *flame, int64_t finest);

void path_flame_cleanup(struct path_flame *flame);
