// Follows each thread through the scheduler's events, and writes the rows of `switches`. A row is added when its thread
// gets a CPU, which is when its wait is known, and its run is filled in when the thread leaves.
//
// What every event goes through is here, to be inlined; replay.c has what only missing events and the trace's ends
// need.
#pragma once

#include "model/losses.h"
#include "model/schedule.h"
#include "model/stacks.h"

#define NO_ROW UINT32_MAX

enum phase {
	PHASE_UNSEEN,  // it has not switched yet, and nothing has said what it is doing
	PHASE_OFF,     // since `since_ns`, in `state`
	PHASE_RUNNING, // since `since_ns`, on `cpu`
	PHASE_UNKNOWN, // it has died, or its switch-out is missing
};

struct waker {
	int64_t time_ns; // MISSING if there is no wake-up
	uint32_t thread, stack;
	uint8_t context;
	bool by_sender;
};

struct tracked {
	int64_t since_ns;
	int64_t interrupt_ns; // taken from it since it last left a CPU
	struct waker waker;   // may be from before the switch-out that it ends
	uint32_t row;         // its latest
	uint32_t stack;
	uint16_t cpu;
	uint8_t phase, state;
	uint8_t priority; // as its store has it
	bool has_woken;   // another thread, in this run
};

struct cpu {
	int64_t switched_ns;
	uint32_t thread; // 0 unless a tracked thread is running here
};

struct replay {
	struct model *model;
	struct table_build *build;
	struct range range;
	bool detailed;   // something beyond threads and durations is wanted
	bool has_stacks; // without any, their stores stay untouched and so take no memory
	struct gaps gaps, interrupt_gaps;
	struct tracked *threads;
	VEC(struct cpu) cpus;
};

struct tracked *replay_track_threads(const struct model *model);
void replay_cleanup(struct replay *replay);

void replay_state(struct replay *replay, const struct thread_state_event *event);

// Cuts what is under way at the end of the trace.
void replay_finish(struct replay *replay, int64_t end_ns);

// For a running thread whose switch-out must have gone unrecorded.
void replay_lose_thread(struct replay *replay, struct tracked *thread);

// Puts things right when `id` leaves a CPU that it was not known to be on.
__attribute__((cold)) void replay_reconcile(struct replay *replay, uint32_t id, uint16_t cpu);

// The time between two events, or MISSING if others may lie between them.
static inline int64_t measure(const struct replay *replay, int32_t cpu, int64_t from_ns, int64_t to_ns)
{
	return to_ns < from_ns || gaps_overlap(&replay->gaps, cpu, from_ns, to_ns) ? MISSING : to_ns - from_ns;
}

// The part of a row before its run.
struct wait {
	int64_t out_ns, in_ns, wait_ns, ready_ns;
	uint8_t state;
	bool woken;        // by the thread's `waker`
	uint32_t previous; // the thread that left the CPU to it
};

// The wait of a thread that has been off its CPU until `in_ns`. If it has not `returned`, the trace ends there.
static inline struct wait measure_wait(const struct replay *replay, const struct tracked *thread, int64_t in_ns,
                                       bool returned)
{
	int64_t out_ns = thread->since_ns, woken_ns = thread->waker.time_ns;
	struct wait wait = {out_ns, in_ns, .state = thread->state};
	bool asleep = wait.state != STATE_READY;
	if (woken_ns == MISSING && (wait.state == STATE_NEW || thread->phase == PHASE_UNSEEN))
		asleep = false;
	if (!asleep) {
		wait.ready_ns = measure(replay, ANY_CPU, out_ns, in_ns);
		if (wait.ready_ns == MISSING && wait.state != STATE_READY)
			wait.wait_ns = MISSING;
	} else if (woken_ns >= out_ns) {
		wait.wait_ns = measure(replay, ANY_CPU, out_ns, woken_ns);
		wait.ready_ns = measure(replay, ANY_CPU, woken_ns, in_ns);
		wait.woken = wait.wait_ns != MISSING;
	} else if (!returned) {
		wait.wait_ns = measure(replay, ANY_CPU, out_ns, in_ns);
		wait.ready_ns = wait.wait_ns == MISSING ? MISSING : 0;
	} else {
		// Woken on its way to sleep; with no wake-up at all, its return is unexplained.
		wait.ready_ns = woken_ns == MISSING ? MISSING : measure(replay, ANY_CPU, out_ns, in_ns);
		wait.woken = wait.ready_ns != MISSING;
		wait.wait_ns = wait.woken ? 0 : MISSING;
	}
	return wait;
}

// Saves the call, unless generated code has been renamed.
static inline uint32_t resolve_stack(struct model *model, uint32_t id, int64_t time_ns)
{
	return id < model->stacks->file_stack_count && !model->stacks->jit_names.count
	               ? id
	               : stacks_resolve(model, id, time_ns);
}

// As store_set, for a store whose form is always the same.
#define SET_CELL(type, store, row, value) ((store).cells ? (void)(((type *)(store).cells)[row] = (value)) : (void)0)

static inline void store_details(struct replay *replay, const struct tracked *thread, const struct wait *wait, int cpu)
{
	struct store *stores = replay->build->stores;
	struct model *model = replay->model;
	uint32_t row = thread->row;
	static const struct waker nobody;
	const struct waker *waker = wait->woken ? &thread->waker : &nobody;
	SET_CELL(int64_t, stores[SWITCH_TIME], row, wait->in_ns);
	SET_CELL(int64_t, stores[SWITCH_OUT], row, wait->out_ns);
	SET_CELL(uint16_t, stores[SWITCH_CPU], row, cpu + 1);
	SET_CELL(uint8_t, stores[SWITCH_STATE], row, wait->state);
	SET_CELL(uint8_t, stores[SWITCH_PRIORITY], row, thread->priority);
	SET_CELL(uint8_t, stores[SWITCH_WAKER_KIND], row, waker->context);
	if (replay->has_stacks) {
		SET_CELL(uint32_t, stores[SWITCH_STACK], row,
		         wait->out_ns == MISSING ? 0 : resolve_stack(model, thread->stack, wait->out_ns));
		SET_CELL(uint32_t, stores[SWITCH_WAKER_STACK], row, resolve_stack(model, waker->stack, waker->time_ns));
	}
	store_set(&stores[SWITCH_WAKER], row, waker_code(model, waker->thread, waker->context, waker->by_sender));
	store_set(&stores[SWITCH_PREVIOUS], row, wait->previous);
}

// `cpu` is -1 if no run follows.
static inline void add_row(struct replay *replay, uint32_t id, const struct wait *wait, int cpu)
{
	struct tracked *thread = &replay->threads[id];
	if (wait->out_ns >= replay->range.to_ns) {
		thread->row = NO_ROW;
		return;
	}
	// Before the range, a thread's new row takes the place of its last: only the final one can reach into it.
	if (thread->row == NO_ROW || (uint64_t)wait->in_ns >= (uint64_t)replay->range.from_ns)
		thread->row = replay->build->row_count++;
	struct store *stores = replay->build->stores;
	store_set(&stores[SWITCH_THREAD], thread->row, id);
	store_set(&stores[SWITCH_WAIT], thread->row, wait->wait_ns);
	store_set(&stores[SWITCH_READY], thread->row, wait->ready_ns);
	if (replay->detailed)
		store_details(replay, thread, wait, cpu);
}

static inline void store_run_details(struct replay *replay, const struct tracked *thread, int64_t on_cpu_ns,
                                     int64_t interrupt_ns)
{
	struct store *stores = replay->build->stores;
	bool is_known = stores[SWITCH_INTERRUPT].form == STORE_SMALL && on_cpu_ns != MISSING &&
	                (!on_cpu_ns || !gaps_overlap(&replay->interrupt_gaps, thread->cpu, thread->since_ns,
	                                             thread->since_ns + on_cpu_ns));
	store_set(&stores[SWITCH_INTERRUPT], thread->row, is_known ? interrupt_ns : MISSING);
	SET_CELL(uint8_t, stores[SWITCH_WOKE], thread->row, thread->has_woken);
	// A run that no switch began learns its priority from the one that ends it.
	if (stores[SWITCH_PRIORITY].form && !store_get(&stores[SWITCH_PRIORITY], thread->row))
		store_set(&stores[SWITCH_PRIORITY], thread->row, thread->priority);
}

static inline void set_run(struct replay *replay, struct tracked *thread, int64_t on_cpu_ns)
{
	int64_t interrupt_ns = MIN(thread->interrupt_ns, MAX(on_cpu_ns, 0));
	thread->interrupt_ns = 0;
	if (thread->row == NO_ROW)
		return;
	store_set(&replay->build->stores[SWITCH_RUN], thread->row, on_cpu_ns - interrupt_ns);
	store_set(&replay->build->stores[SWITCH_ON_CPU], thread->row, on_cpu_ns);
	if (replay->detailed)
		store_run_details(replay, thread, on_cpu_ns, interrupt_ns);
}

static inline void start_run(struct replay *replay, uint32_t id, uint16_t cpu, int64_t time_ns)
{
	struct tracked *thread = &replay->threads[id];
	thread->phase = PHASE_RUNNING;
	thread->since_ns = time_ns;
	thread->cpu = cpu;
	thread->has_woken = false;
	replay->cpus.items[cpu].thread = id;
}

static inline void end_run(struct replay *replay, struct tracked *thread, int64_t time_ns)
{
	set_run(replay, thread, measure(replay, thread->cpu, thread->since_ns, time_ns));
	replay->cpus.items[thread->cpu].thread = 0;
}

static inline void switch_out(struct replay *replay, const struct switch_event *event)
{
	uint32_t id = event->prev > THREAD_IDLE ? event->prev : 0;
	if (replay->cpus.items[event->cpu].thread != id)
		replay_reconcile(replay, id, event->cpu);
	if (!id)
		return;
	struct tracked *thread = &replay->threads[id];
	if (thread->phase == PHASE_RUNNING)
		end_run(replay, thread, event->time_ns);
	thread->phase = event->state == STATE_DEAD ? PHASE_UNKNOWN : PHASE_OFF;
	thread->state = event->state == STATE_RUNNING ? STATE_READY : event->state;
	thread->since_ns = event->time_ns;
	thread->stack = event->stack;
	thread->interrupt_ns = 0;
}

static inline void switch_in(struct replay *replay, const struct switch_event *event)
{
	struct tracked *thread = &replay->threads[event->next];
	struct wait wait = {MISSING, event->time_ns, MISSING, MISSING};
	if (thread->phase <= PHASE_OFF)
		wait = measure_wait(replay, thread, event->time_ns, true);
	else if (thread->phase == PHASE_RUNNING)
		replay_lose_thread(replay, thread);
	wait.previous = event->prev;
	add_row(replay, event->next, &wait, event->cpu);
	start_run(replay, event->next, event->cpu, event->time_ns);
	thread->waker.time_ns = MISSING;
}

static inline void replay_switch(struct replay *replay, const struct switch_event *event)
{
	vec_extend_to(&replay->cpus, event->cpu + 1);
	switch_out(replay, event);
	if (event->next > THREAD_IDLE)
		switch_in(replay, event);
	replay->cpus.items[event->cpu].switched_ns = event->time_ns;
}

static inline void replay_wakeup(struct replay *replay, uint32_t wakee, struct waker waker)
{
	struct tracked *thread = &replay->threads[wakee];
	if (replay->detailed)
		replay->threads[waker.thread].has_woken |=
		        ((waker.context == CONTEXT_THREAD) | waker.by_sender) & (waker.thread != wakee);
	// The first wake-up after the switch-out ends the wait. Of those before it, the last one counts.
	if (thread->phase != PHASE_OFF || thread->waker.time_ns <= thread->since_ns)
		thread->waker = waker;
}
