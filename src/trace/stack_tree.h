// Defines each frame and stack of a trace once, on first use. It starts zeroed but for the writer. One thread calls.
#pragma once

#include "trace/writer.h"

// The frames of one binary, which stays where it is while it has any. Zeroed, it stands for code of unknown origin.
struct frame_set {
	enum code_kind kind;
	const char *name, *path, *build_id; // borrowed; any may be NULL
	uint32_t binary;                    // 0 until the trace needs it
	struct idmap ids;                   // by address
	VEC(uint64_t) addresses;            // in the order of first use
	size_t named_count;                 // of those, for whoever names them
};

struct stack_tree {
	struct trace_writer *writer;
	// Most stacks have one callee at most, defined right after them. Keeping it here, by the caller's id, spares
	// most of the cache misses of a hash lookup.
	VEC(struct first_callee { uint32_t frame, stack; }) first_callees;
	struct idmap other_callees; // by caller and frame
	uint32_t frame_count, binary_count, forgotten_stacks;

	// For stack_tree_copy, by id.
	bool can_be_copied;
	VEC(struct stack_origin { uint32_t parent, frame, copy; }) stacks;
	VEC(struct frame_origin {
		struct frame_set *set;
		uint64_t address;
	}) frames;
};

// The id of the set's binary, which is defined on first use.
uint32_t stack_tree_binary(struct stack_tree *tree, struct frame_set *set);

uint32_t stack_tree_frame(struct stack_tree *tree, struct frame_set *set, uint64_t address);

// The stack that is `parent` with `frame` called from it.
uint32_t stack_tree_push(struct stack_tree *tree, uint32_t parent, uint32_t frame);

// Frees the memory of stacks. Their ids stay valid in the trace, and a stack that comes again gets a new one.
void stack_tree_forget_stacks(struct stack_tree *tree);

// Defines a stack of `old` in `tree`. The frame sets of `old` must have been reset since it last grew.
uint32_t stack_tree_copy(struct stack_tree *tree, struct stack_tree *old, uint32_t stack);

// Drops the frames, which get new ids if they come again.
void frame_set_cleanup(struct frame_set *set);

// The same, for a new trace in which the binary is not yet defined.
void frame_set_reset(struct frame_set *set);

void stack_tree_cleanup(struct stack_tree *tree);
