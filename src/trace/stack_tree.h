// Defines each frame and stack of a trace once, on first use. It starts zeroed but for the writer. One thread calls.
#pragma once

#include "trace/writer.h"

struct stack_tree {
	struct trace_writer *writer;
	// Most stacks have one callee at most, defined right after them. Keeping it here, by the caller's id, spares
	// most of the cache misses of a hash lookup.
	VEC(struct first_callee { uint32_t frame, stack; }) first_callees;
	struct idmap other_callees; // by caller and frame
	uint32_t frame_count, binary_count;
};

// The frames of one binary. Zeroed, it stands for code of unknown origin.
struct frame_set {
	uint32_t binary;
	struct idmap ids;        // by address
	VEC(uint64_t) addresses; // in the order of first use
};

void stack_tree_add_binary(struct stack_tree *tree, struct frame_set *set, enum code_kind kind, const char *name,
                           const char *path, const char *build_id);

uint32_t stack_tree_frame(struct stack_tree *tree, struct frame_set *set, uint64_t address);

// The stack that is `parent` with `frame` called from it.
uint32_t stack_tree_push(struct stack_tree *tree, uint32_t parent, uint32_t frame);

void frame_set_cleanup(struct frame_set *set);
void stack_tree_cleanup(struct stack_tree *tree);
