// What the parts of a walk share. It goes back in time: each part explains from `now_ns` down to some earlier time.
#pragma once

#include "model/path/path.h"
#include "model/schedule.h"

struct walked_thread {
	uint32_t level;                    // its place in the chain plus 1, or 0
	uint32_t switch_hint, sample_hint; // for strands_find_near
	uint32_t retry_position,
	        retry_waker;    // the earliest timeout that has been looked into, plus 1, and what came of it
	uint32_t blamed_row;    // its wait that last ended a chain, plus 1
	uint32_t sample_stack;  // of its last sample on the path,
	int64_t sample_left_ns; // which may stand for this much more of its running
};

struct walker {
	const struct evidence *evidence;
	int64_t now_ns;
	struct hop *hops, *top; // the chain, with room for every thread
	struct walked_thread *threads;
	uint32_t *cpu_hints;
	stretch_visitor *visit;
	void *context;
};

// Most of these stores always have the same form, which saves asking.
static inline __attribute__((always_inline)) int64_t switch_cell(const struct walker *walker, enum switch_store which,
                                                                 uint32_t row)
{
	const struct store *store = &walker->evidence->switches.stores[which];
	switch (which) {
	case SWITCH_STATE:
	case SWITCH_WOKE:
	case SWITCH_WAKER_KIND:
		return ((const uint8_t *)store->cells)[row];
	case SWITCH_CPU:
		return ((const uint16_t *)store->cells)[row];
	case SWITCH_STACK:
	case SWITCH_WAKER_STACK:
		return ((const uint32_t *)store->cells)[row];
	case SWITCH_WAIT:
	case SWITCH_READY:
	case SWITCH_ON_CPU:
		return store_get(&(struct store){STORE_SMALL, .cells = store->cells, .large.items = store->large.items},
		                 row);
	default:
		return store_get(store, row);
	}
}

// Blames the time back to `from_ns`, or as much of it as the top hop has left. `waiter_count` hops wait for it.
static inline void walker_blame_below(struct walker *walker, int64_t from_ns, struct blame blame, uint32_t waiter_count,
                                      bool is_more)
{
	from_ns = MAX(from_ns, walker->top->floor_ns);
	if (from_ns >= walker->now_ns)
		return;
	blame.is_awaited = waiter_count;
	walker->visit(walker->context,
	              &(struct stretch){from_ns, walker->now_ns, blame, walker->hops, waiter_count, is_more});
	walker->now_ns = from_ns;
}

// The same, for the top hop's own thread.
static inline void walker_blame(struct walker *walker, int64_t from_ns, struct blame blame)
{
	blame.thread = walker->top->thread;
	walker_blame_below(walker, from_ns, blame, walker->top - walker->hops, false);
}

// Each explains a part of a row of `switches`, which is the top hop's.
void explain_run(struct walker *walker, int64_t from_ns);
void explain_ready(struct walker *walker, uint32_t row, int64_t from_ns);

// A wait that ended at `woken_ns`, or by then if its wake-up is missing.
struct ended_wait {
	uint32_t row;
	int64_t from_ns, woken_ns;
};

// The thread that the wait is to be followed to, back to `*floor_out`; or 0 once the wait has been explained.
uint32_t explain_wait(struct walker *walker, const struct ended_wait *wait, int64_t *floor_out);
