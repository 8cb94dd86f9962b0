// The chain of waiting threads is a stack that no thread is on twice, so that its length and any cycle are bounded.
#include "model/path/walker.h"

const char *cause_kind_name(enum cause_kind kind)
{
#define NAME_CAUSE_KIND(id, name) name,
	static const char *const names[] = {CAUSE_KINDS(NAME_CAUSE_KIND)};
	return names[kind];
}

static inline void pop(struct walker *walker)
{
	walker->threads[walker->top->thread].level = 0;
	walker->top--;
}

static inline void place(struct walker *walker, struct hop *hop, uint32_t thread, int64_t floor_ns)
{
	walker->top = hop;
	*hop = (struct hop){thread, .floor_ns = floor_ns};
	walker->threads[thread].level = hop - walker->hops + 1;
}

// The path leads to a thread that is on the chain. If that was not waiting yet, as a parent is not when it starts its
// child, the path goes on there. Otherwise the events contradict each other, back to `from_ns`.
static void return_to(struct walker *walker, uint32_t thread, int64_t from_ns)
{
	const struct hop *hop = &walker->hops[walker->threads[thread].level - 1];
	if (hop == walker->top || hop->wait_from_ns < walker->now_ns) {
		walker_blame(walker, from_ns, (struct blame){.kind = CAUSE_UNKNOWN});
		return;
	}
	while (walker->top != hop)
		pop(walker);
}

// When the waker was forked, if it is the waiter's child and has finished by itself; otherwise INT64_MAX.
static inline int64_t finished_child_start(const struct model *model, uint32_t waiter, uint32_t waker, int64_t woken_ns)
{
	const struct process *child = &model->processes.items[model->threads.items[waker].process];
	if (child->end_ns == MISSING || child->end_ns > woken_ns || child->exit_code < 0 ||
	    child->parent_pid != model_process(model, model->threads.items[waiter].process)->pid)
		return INT64_MAX;
	while (child->origin == ORIGIN_EXEC && child->creator)
		child = model_process(model, child->creator);
	return MAX(child->start_ns, 0);
}

static inline void follow_wait(struct walker *walker, const struct ended_wait *wait)
{
	int64_t floor_ns;
	uint32_t waker = explain_wait(walker, wait, &floor_ns);
	if (!waker)
		return;
	if (walker->threads[waker].level) {
		return_to(walker, waker, floor_ns);
		return;
	}
	struct hop *waiter = walker->top;
	*waiter = (struct hop){waiter->thread, switch_cell(walker, SWITCH_STACK, wait->row), waiter->floor_ns,
	                       wait->from_ns};
	int64_t child_ns = finished_child_start(walker->evidence->model, waiter->thread, waker, wait->woken_ns);
	floor_ns = MIN(floor_ns, child_ns);
	place(walker, waiter + 1, waker, MAX(floor_ns, waiter->floor_ns));
}

// The processor does not foresee a dozen arrays that are read backwards.
static inline void fetch_ahead(struct walker *walker, uint32_t row)
{
	enum {
		AHEAD_ROWS = 96
	};
	if (row < AHEAD_ROWS)
		return;
	const __auto_type switches = &walker->evidence->switches;
	row -= AHEAD_ROWS;
	__builtin_prefetch(switches->in_ns + row);
	__builtin_prefetch(switches->out_ns + row);
	static const enum switch_store words[] = {SWITCH_WAIT, SWITCH_ON_CPU, SWITCH_STACK, SWITCH_WAKER_STACK};
	for (size_t i = 0; i < COUNT_OF(words); i++)
		__builtin_prefetch((const uint32_t *)switches->stores[words[i]].cells + row);
}

static inline void walk_row(struct walker *walker, uint32_t row)
{
	const __auto_type switches = &walker->evidence->switches;
	int64_t out_ns = switches->out_ns[row], in_ns = switches->in_ns[row];
	fetch_ahead(walker, row);
	if (in_ns == MISSING) {
		walker_blame(walker, out_ns,
		             (struct blame){.kind = CAUSE_UNKNOWN, .stack = switch_cell(walker, SWITCH_STACK, row)});
		return;
	}
	if (walker->now_ns > in_ns) {
		int64_t length_ns = switch_cell(walker, SWITCH_ON_CPU, row);
		walker_blame(walker, in_ns + MAX(length_ns, 0), (struct blame){.kind = CAUSE_UNKNOWN});
		explain_run(walker, in_ns);
	}
	if (walker->now_ns <= walker->top->floor_ns || out_ns == MISSING)
		return;
	int64_t wait_ns = switch_cell(walker, SWITCH_WAIT, row);
	int64_t woken_ns = wait_ns == MISSING ? in_ns : out_ns + wait_ns;
	if (walker->now_ns > woken_ns && (!switches->has_losses || switch_cell(walker, SWITCH_READY, row) != MISSING))
		explain_ready(walker, row, woken_ns);
	else
		walker_blame(walker, woken_ns, (struct blame){.kind = CAUSE_UNKNOWN});
	if (walker->now_ns > walker->top->floor_ns && walker->now_ns > out_ns)
		follow_wait(walker, &(struct ended_wait){row, out_ns, woken_ns});
}

// The thread that called exec to become this one, or that forked it and gave it its first wake-up; or 0.
static uint32_t find_maker(const struct walker *walker, uint32_t id)
{
	const struct evidence *evidence = walker->evidence;
	const struct model *model = evidence->model;
	const struct strands *rows = &evidence->switches.by_thread;
	const struct thread *thread = &model->threads.items[id];
	uint32_t maker = 0;
	if (thread->origin == ORIGIN_EXEC)
		maker = evidence->last_threads[model_process(model, thread->process)->creator];
	else if (thread->origin == ORIGIN_FORK && rows->starts[id] < rows->starts[id + 1])
		maker = switch_cell(walker, SWITCH_WAKER, rows->rows[rows->starts[id]]);
	return maker < id ? maker : 0;
}

// Before a thread's first row, the path is that of its maker.
static void walk_before_rows(struct walker *walker)
{
	struct hop *hop = walker->top;
	int64_t start_ns = walker->evidence->model->threads.items[hop->thread].start_ns;
	uint32_t maker = find_maker(walker, hop->thread);
	if (walker->now_ns > start_ns || !maker) {
		walker_blame(walker, maker ? start_ns : MISSING, (struct blame){.kind = CAUSE_UNKNOWN});
	} else if (walker->threads[maker].level) {
		return_to(walker, maker, MISSING);
	} else {
		walker->threads[hop->thread].level = 0;
		place(walker, hop, maker, hop->floor_ns);
	}
}

static void walk_episode(struct walker *walker, const struct episode *episode)
{
	const struct strands *rows = &walker->evidence->switches.by_thread;
	place(walker, walker->hops, episode->thread, episode->from_ns);
	for (walker->now_ns = episode->to_ns; walker->now_ns > episode->from_ns;) {
		while (walker->now_ns <= walker->top->floor_ns)
			pop(walker);
		uint32_t id = walker->top->thread, *hint = &walker->threads[id].switch_hint;
		*hint = strands_find_near(rows, id, walker->now_ns, *hint);
		if (*hint > rows->starts[id])
			walk_row(walker, rows->rows[*hint - 1]);
		else
			walk_before_rows(walker);
	}
	while (walker->top != walker->hops)
		pop(walker);
	walker->threads[walker->top->thread].level = 0;
}

void path_walk(const struct evidence *evidence, const struct question *question, stretch_visitor *visit, void *context)
{
	size_t thread_count = evidence->model->threads.count;
	SCOPED(mem) struct hop *hops = mem_zarray(thread_count, sizeof(*hops));
	SCOPED(mem) struct walked_thread *threads = mem_zarray(thread_count, sizeof(*threads));
	SCOPED(mem) uint32_t *cpu_hints = mem_zarray(evidence->switches.cpu_codes, sizeof(*cpu_hints));
	struct walker walker = {evidence, 0, hops, hops, threads, cpu_hints, visit, context};
	VEC_FOR(episode, question)
		walk_episode(&walker, episode);
}
