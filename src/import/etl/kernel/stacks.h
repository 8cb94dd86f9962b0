// Joins stacks to their events, by time and thread.
//
// The kernel's frames follow the event at once. The user's follow when the thread next leaves the kernel, and serve all
// of its events since. Either half may be a key into a cache, whose frames are written only when it is evicted.
#pragma once

#include "import/etl/kernel/subject.h"

// A ticket for an event of `thread`, or of whichever was on the CPU if that is 0. `address` is all of its stack if no
// other comes, and may be 0.
uint32_t etl_stack_of(struct etl *etl, int64_t time_ns, unsigned cpu, uint32_t thread, uint64_t address);

// After the last record: the ticket of a stack that no event had asked for, or 0.
uint32_t etl_stack_of_past(struct etl *etl, int64_t time_ns, unsigned cpu, uint32_t thread);

// A ticket for a whole stack of one frame in the kernel.
uint32_t etl_stack_of_routine(struct etl *etl, int64_t time_ns, uint64_t address);

// The thread of the stack that a ticket was given, or 0.
uint32_t etl_stack_thread(const struct etl *etl, uint32_t ticket);
