// The frames of a file that has names and no addresses. Each gets a number in place of its address. It starts zeroed
// but for the tree.
#pragma once

#include "base/buffer.h"
#include "trace/stack_tree.h"

struct named_frames {
	struct stack_tree *tree;
	struct strings modules;
	VEC(struct frame_set *) sets; // in step with them
	struct frame_set no_module;
	struct strings keys;
	VEC(uint32_t) ids; // in step with them
	struct buffer scratch;
};

// `label` is a function's name, or `module!function` as our own stacks have it. `file` may be NULL.
uint32_t named_frame(struct named_frames *frames, struct string label, const char *file, uint32_t line);

void named_frames_cleanup(struct named_frames *frames);
