// Works out from `vm_change` events which ranges of addresses each call made, and which call freed them. A zeroed
// history is empty.
#pragma once

#include "base/lifetimes.h"
#include "trace/events.h"

struct vm_history {
	VEC(struct vm_change_event) changes;
	VEC(struct vm_step) steps;
	struct lifetimes lifetimes; // its causes are for vm_history_change
};

// `space` stands for the thread's address space. The change's length is unknown, or at most its time.
void vm_history_add(struct vm_history *history, const struct vm_change_event *change, uint32_t space);

// Makes the pieces, sorted, once all changes are added. A change that moves a range takes over its description.
void vm_history_replay(struct vm_history *history);

void vm_history_cleanup(struct vm_history *history);

static inline struct vm_change_event *vm_history_change(const struct vm_history *history, uint32_t cause)
{
	return &history->changes.items[cause - 1];
}

static inline int64_t vm_change_start_ns(const struct vm_change_event *change)
{
	return change->time_ns - MAX(change->duration_ns, 0);
}

// In the mapped file.
static inline int64_t vm_change_offset_at(const struct vm_change_event *change, uint64_t address)
{
	return change->offset == UNKNOWN_I64 ? UNKNOWN_I64
	                                     : (int64_t)((uint64_t)change->offset + address - change->address);
}
