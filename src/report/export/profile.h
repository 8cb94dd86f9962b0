// The stacks of each thread with their weights: what pprof's and speedscope's files hold.
#pragma once

#include "model/stacks.h"
#include "report/stack_measure.h"

struct stack_profile {
	struct stack_measure measure;
	VEC(struct weighed_stack {
		uint32_t thread, stack; // the second is an index in the stacks' `all`
		int64_t count, weight;
		int64_t live_count, live_bytes; // of allocations, at the end of the range
	}) stacks;                              // in the order of their first rows
};

// Fails if nothing weighs anything. CPU samples and waits stay in time order, with only repeats joined, if there are at
// most `most_in_order`; otherwise each thread has each stack once.
bool stack_profile_gather(const struct request *request, size_t most_in_order, struct stack_profile *profile,
                          struct error *err);

// Says what the trace lacks. Returns false.
bool fail_for_no_stacks(const struct request *request, const struct stack_measure *measure, struct error *err);

static inline void stack_profile_cleanup(struct stack_profile *profile)
{
	vec_free(&profile->stacks);
}
