// Pairs the hits on functions' entries and exits into calls, by their level on the stack. One thread calls.
//
// A call is over when its level is returned from. If a later hit on its stack is at or above its level without that, it
// was left in some way that no probe saw.
#pragma once

#include "record/uprobes/function_plan.h"

enum call_ending {
	CALL_RETURNED,
	CALL_JUMPED_AWAY,
	CALL_THREW,
	CALL_LONGJMPED,
	CALL_EXITED, // with its thread or program
	CALL_UNSEEN,
	CALL_NOT_BEGUN, // it returned, and its entry was not seen
	CALL_ENDINGS,
	CALL_LOST // its end may be among the lost hits
};

struct open_call {
	uint64_t key; // unique among all calls
	int64_t level;
	// These may be gone after the hit that began the call.
	const struct function_plan *plan;
	const struct probed_function *function;
	uint64_t name_hash;
	bool is_stepped;
	bool is_in_tail; // it has jumped to another function, which returns for it
};

// Set the functions and their context, and leave the rest zero.
struct open_calls {
	void (*begin)(void *context, const struct open_call *call);
	void (*end)(void *context, const struct open_call *call, enum call_ending ending);
	void *context;
	size_t count;

	VEC(struct call_stack) stacks;
	struct idmap by_key;       // an index plus 1
	struct idmap stack_counts; // by tgid
	uint64_t last_key;
};

// `plan` and `site` are NULL unless the record is of a hit.
void open_calls_take(struct open_calls *calls, const struct function_record *record, const struct function_plan *plan,
                     const struct function_site *site);

// Ends as lost the calls on the stacks of threads and processes that are no more. The `tid` is 0 for a stack that is no
// thread's own. Without `is_alive`, it ends all.
void open_calls_prune(struct open_calls *calls, bool (*is_alive)(void *context, uint32_t tgid, uint32_t tid));

void open_calls_cleanup(struct open_calls *calls);
