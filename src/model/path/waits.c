// What ended a wait: a thread to be followed, or else the request, fault, packet or timer at the end of the chain.
#include "base/units.h"
#include "model/path/signs.h"
#include "model/path/walker.h"

#define NO_ROW UINT32_MAX

// The longest that the interrupt which completes a request is taken to need for its wake-ups.
#define COMPLETION_NS (500 * NS_PER_US)

// The most that a thread may run between a timeout and the next wait, for the two to count as one.
#define RETRY_NS NS_PER_MS

// The strand's last request that was completed after `after_ns` and by the wake-up.
static uint32_t find_request(const struct strands *requests, uint32_t key, int64_t after_ns, int64_t woken_ns)
{
	uint32_t at = strands_find(requests, key, woken_ns + 1);
	return at > requests->starts[key] && strands_time(requests, at - 1) > after_ns ? requests->rows[at - 1]
	                                                                               : NO_ROW;
}

// The thread's fault or call that the wait was a part of.
static uint32_t find_around(const struct spanned *spanned, uint32_t thread, const struct ended_wait *wait)
{
	const struct strands *strands = &spanned->by_thread;
	uint32_t at = strands_find(strands, thread, wait->from_ns + 1);
	if (at == strands->starts[thread])
		return NO_ROW;
	uint32_t row = strands->rows[at - 1];
	return strands->times[row] + store_get(spanned->length, row) >= wait->woken_ns ? row : NO_ROW;
}

// After poll and its like, the peer is that of the first call that the thread makes once it has been woken.
static uint32_t find_transfer(const struct walker *walker, const struct ended_wait *wait)
{
	const struct spanned *transfers = &walker->evidence->transfers;
	const struct strands *strands = &transfers->by_thread;
	uint32_t thread = walker->top->thread, around = find_around(transfers, thread, wait);
	uint32_t at = strands_find(strands, thread, wait->woken_ns);
	if (around != NO_ROW || at == strands->starts[thread + 1])
		return around;
	int64_t since_in_ns = strands_time(strands, at) - walker->evidence->switches.in_ns[wait->row];
	return since_in_ns <= switch_cell(walker, SWITCH_ON_CPU, wait->row) ? strands->rows[at] : NO_ROW;
}

static void name_request(const struct evidence *evidence, uint32_t request, struct blame *blame)
{
	uint32_t path = store_get(evidence->requests.path, request);
	blame->op = store_get(evidence->requests.op, request);
	blame->object = path ? path : store_get(evidence->requests.disk, request);
}

struct clues {
	enum waker_context context;
	uint32_t sender, waker_stack;
	uint8_t waiting, waking; // the signs of the two stacks
	uint32_t own_request;
};

static void blame_disk(const struct walker *walker, const struct ended_wait *wait, const struct clues *clues,
                       struct blame *blame)
{
	const struct evidence *evidence = walker->evidence;
	uint32_t request = clues->own_request;
	if (request == NO_ROW && clues->waking & SIGN_DISK_DONE)
		request = find_request(&evidence->requests.all, 0, MAX(wait->from_ns, wait->woken_ns - COMPLETION_NS),
		                       wait->woken_ns);
	blame->kind = CAUSE_DISK;
	blame->outside = request == NO_ROW && clues->context == CONTEXT_THREAD;
	if (request != NO_ROW)
		name_request(evidence, request, blame);
}

static void blame_network(const struct walker *walker, const struct ended_wait *wait, const struct clues *clues,
                          struct blame *blame)
{
	uint32_t transfer = find_transfer(walker, wait);
	blame->kind = CAUSE_NETWORK;
	blame->outside = clues->sender;
	if (transfer != NO_ROW) {
		blame->op = store_get(walker->evidence->transfers.op, transfer);
		blame->object = store_get(walker->evidence->transfers.object, transfer);
	}
}

// A fault's wait for a disk, or for something that the trace does not show, is the fault's.
static void consider_fault(const struct walker *walker, const struct ended_wait *wait, const struct clues *clues,
                           struct blame *blame)
{
	const struct spanned *faults = &walker->evidence->faults;
	uint32_t fault = find_around(faults, walker->top->thread, wait);
	if (fault == NO_ROW && !(clues->waiting & SIGN_IN_FAULT && blame->kind == CAUSE_DISK))
		return;
	uint32_t path = fault == NO_ROW ? 0 : store_get(faults->object, fault);
	*blame =
	        (struct blame){blame->thread, blame->stack, .kind = CAUSE_FAULT, .object = path ? path : blame->object};
}

static struct blame find_end(const struct walker *walker, const struct ended_wait *wait, const struct clues *clues)
{
	struct blame blame = {walker->top->thread, switch_cell(walker, SWITCH_STACK, wait->row)};
	bool is_over = switch_cell(walker, SWITCH_CPU, wait->row);
	if (!clues->context && !is_over && switch_cell(walker, SWITCH_WAIT, wait->row) != MISSING) {
		blame.kind = CAUSE_UNFINISHED;
	} else if (clues->own_request != NO_ROW || clues->waking & SIGN_DISK_DONE ||
	           (clues->waiting & SIGN_AWAITS_DISK && clues->context)) {
		blame_disk(walker, wait, clues, &blame);
	} else if (clues->context == CONTEXT_TIMER) {
		blame.kind = CAUSE_TIMER;
	} else if (clues->sender || clues->waking & SIGN_PACKET) {
		blame_network(walker, wait, clues, &blame);
	} else if (clues->context == CONTEXT_THREAD) {
		blame.kind = CAUSE_OUTSIDE;
		blame.outside = true;
	} else {
		blame.kind = clues->context ? CAUSE_INTERRUPT : CAUSE_UNKNOWN;
		blame.other = clues->waker_stack;
	}
	if (blame.kind != CAUSE_TIMER && blame.kind != CAUSE_NETWORK)
		consider_fault(walker, wait, clues, &blame);
	return blame;
}

static __attribute__((noinline)) void end_chain(struct walker *walker, const struct ended_wait *wait,
                                                const struct clues *clues)
{
	struct blame blame = find_end(walker, wait, clues);
	uint32_t waiter_count = walker->top - walker->hops;
	// A kernel worker that had no work only passes the news on: the wait is that of the thread it then wakes.
	if (waiter_count && switch_cell(walker, SWITCH_STATE, wait->row) == STATE_IDLE && blame.kind != CAUSE_UNKNOWN) {
		const struct hop *waiter = &walker->hops[--waiter_count];
		blame.thread = waiter->thread;
		blame.stack = waiter->stack;
	}
	bool is_more = EXCHANGE(walker->threads[walker->top->thread].blamed_row, wait->row + 1) == wait->row + 1;
	walker_blame_below(walker, wait->from_ns, blame, waiter_count, is_more);
}

// The thread that a row's wait leads to, or 0.
static inline uint32_t find_waker(const struct walker *walker, uint32_t row)
{
	uint32_t code = switch_cell(walker, SWITCH_WAKER, row),
	         sender = waker_code_sender(walker->evidence->model, code);
	return !sender ? code : sender == THREAD_IDLE ? 0 : sender;
}

// A thread that times out, does next to nothing and waits again in the same place is still waiting for the same thing,
// as for a lock with a check for deadlock. If a thread ends the last of those waits, they were all for that one.
static __attribute__((noinline)) uint32_t find_waker_after_retries(struct walker *walker, uint32_t row)
{
	const struct strands *rows = &walker->evidence->switches.by_thread;
	uint32_t id = walker->top->thread, stack = switch_cell(walker, SWITCH_STACK, row), waker = 0;
	struct walked_thread *thread = &walker->threads[id];
	int64_t ran_ns = 0;
	for (uint32_t at = thread->switch_hint; at < rows->starts[id + 1]; at++) {
		int64_t run_ns = switch_cell(walker, SWITCH_ON_CPU, row);
		if (run_ns == MISSING || (ran_ns += run_ns) > RETRY_NS || switch_cell(walker, SWITCH_WOKE, row))
			break;
		row = rows->rows[at];
		if (switch_cell(walker, SWITCH_STATE, row) == STATE_READY)
			continue;
		if (switch_cell(walker, SWITCH_STACK, row) != stack)
			break;
		bool is_known = at + 1 == thread->retry_position;
		if (is_known || switch_cell(walker, SWITCH_WAKER_KIND, row) != CONTEXT_TIMER) {
			waker = is_known ? thread->retry_waker : find_waker(walker, row);
			break;
		}
		ran_ns = 0;
	}
	thread->retry_position = thread->switch_hint;
	thread->retry_waker = waker;
	return walker->threads[waker].level ? 0 : waker;
}

uint32_t explain_wait(struct walker *walker, const struct ended_wait *wait, int64_t *floor_out)
{
	const struct evidence *evidence = walker->evidence;
	uint32_t waker = find_waker(walker, wait->row), stack = switch_cell(walker, SWITCH_STACK, wait->row);
	struct clues clues = {switch_cell(walker, SWITCH_WAKER_KIND, wait->row),
	                      waker_code_sender(evidence->model, switch_cell(walker, SWITCH_WAKER, wait->row)),
	                      switch_cell(walker, SWITCH_WAKER_STACK, wait->row), .own_request = NO_ROW};
	clues.waiting = evidence->signs[stack];
	clues.waking = evidence->signs[clues.waker_stack];
	if (clues.context == CONTEXT_TIMER && stack && !(clues.waiting & SIGN_SLEEPS))
		waker = find_waker_after_retries(walker, wait->row);
	*floor_out = wait->from_ns;

	// Without stacks, an uninterruptible wait that a device's interrupt ends is the only sign of a disk.
	bool by_device = clues.context == CONTEXT_IRQ || clues.context == CONTEXT_SOFTIRQ;
	if (clues.waiting & SIGN_AWAITS_DISK || clues.waking & SIGN_DISK_DONE ||
	    (by_device && !clues.waker_stack && switch_cell(walker, SWITCH_STATE, wait->row) == STATE_BLOCKED))
		clues.own_request =
		        find_request(&evidence->requests.by_thread, walker->top->thread, wait->from_ns, wait->woken_ns);
	// A worker that finishes the thread's request held it up only from the completion on, whatever it did before.
	if (clues.own_request != NO_ROW)
		*floor_out = evidence->requests.all.times[clues.own_request];
	if (waker && walker->now_ns > *floor_out)
		return waker;
	end_chain(walker, wait, &clues);
	return 0;
}
