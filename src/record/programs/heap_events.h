// Turns the records of the heap shim (base/heap_records.h) into events.
#pragma once

#include "base/heap_records.h"
#include "base/idmap.h"
#include "record/programs/transport.h"

// The state of the source `heap` begins with this.
struct heap_events {
	uint32_t words[HEAP_OP_COUNT]; // in the trace, or 0
	bool wants_stacks;
	struct idmap heard;   // by pid, the last run whose shim has been heard, or missed
	struct idmap shimmed; // the pids whose malloc goes through the shim
};

extern const struct transport_client heap_client;

// Writes one call to the allocator, at the session's `now_ns`.
void heap_events_add(struct session *session, uint32_t thread, enum heap_op op, struct heap_block block,
                     uint32_t stack);

// True the first time for each program run.
bool heap_events_note_heard(struct heap_events *heap, const struct process *process);

// The source's `forget`.
void heap_events_forget(struct session *session);

void heap_events_cleanup(struct heap_events *heap);
