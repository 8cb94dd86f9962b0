// The stacks that the threads of one program have unwound themselves (base/stack_records.h). They are kept as run-time
// addresses, and mean the code that is there when they are used. Nothing in the records is trusted. It starts zeroed.
#pragma once

#include "base/idmap.h"
#include "base/vec.h"
#include "record/programs/transport.h"

struct program_stacks {
	struct idmap by_tid; // an index in `threads`, plus 1
	VEC(struct thread_stacks) threads;
	size_t stack_count; // of all threads
	size_t held_bytes;
	uint32_t last; // the index of the thread that was last asked about
};

// For a record of the type STACK_RECORD. False if it makes no sense.
bool program_stacks_define(struct program_stacks *stacks, const struct transport_record *record);

// The trace's id for what stack_capture gave the record's thread. If that is 0, it counts a lost stack.
uint32_t program_stacks_get(struct program_stacks *stacks, struct session *session,
                            const struct transport_record *record, uint32_t id);

void program_stacks_end_thread(struct program_stacks *stacks, uint32_t tid);

// Drops the trace's ids.
void program_stacks_forget(struct program_stacks *stacks);

void program_stacks_cleanup(struct program_stacks *stacks);
