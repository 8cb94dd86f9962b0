// The waits that somebody would want to hear of, merged by program and by the place where it blocked.
//
// Waits for the end of a thread or child come after the others, and then those that lasted until the program or the
// trace ended. Kernel threads without work are left out.
#pragma once

#include "query/pivot.h"

struct top_waits_query {
	struct selection from;
	size_t limit;
	int64_t least_ns;
};

// Gives the columns wait_ns, count, process, thread (if they share one), waiter (that, or else the process), place,
// and the main waker's waker_kind, waker_thread and waker_place. `ready_ns_out` is all the rows' wait for a CPU.
bool top_waits_find(struct model *model, const struct top_waits_query *query, struct result **result_out,
                    int64_t *ready_ns_out, struct error *err);
