// How a program tells its recorders about the stacks that it has unwound itself (sdk/stacks/capture.h). The recorder's
// half is record/programs/program_stacks.h.
//
// Each thread numbers its stacks as a tree, in which a stack is its parent with one more inner frame. A record of the
// type STACK_RECORD adds a chain of stacks: its `id` is that of the first, and all from there on are defined anew.
#pragma once

#include <stdint.h>

enum {
	STACK_RECORD = 0xffff
};

enum {
	THREAD_STACK_NONE,
	THREAD_STACK_ENTRY,   // the parent of a thread's outermost frame
	THREAD_STACK_MISSING, // the parent where callers could not be found
	THREAD_STACK_FIRST,
	THREAD_MOST_STACKS = 1 << 17
};

struct stack_record {
	uint64_t parent;
	uint64_t frames[]; // outermost first, each one byte before a return address
};
