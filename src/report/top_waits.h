// The waits that somebody would want to hear of, merged by program and by the place where it blocked.
#pragma once

#include "query/pivot.h"

// Gives the columns wait_ns, count, process, thread (if they share one), place, waker_kind, waker_thread and
// waker_place; the waker is that of the largest part. Waits for the end of a thread, and those that the trace never
// sees end, come last, and kernel threads without work are left out. `ready_ns_out` is all the wait for a CPU.
bool top_waits_find(struct model *model, const struct selection *from, size_t limit, struct result **result_out,
                    int64_t *ready_ns_out, struct error *err);
