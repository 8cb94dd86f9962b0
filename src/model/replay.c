#include "model/replay.h"

void replay_lose_thread(struct replay *replay, struct tracked *thread)
{
	set_run(replay, thread, MISSING);
	replay->cpus.items[thread->cpu].thread = 0;
	thread->phase = PHASE_UNKNOWN;
}

// For a thread that turns up on a CPU although it was last known to be off.
static void miss_switch_in(struct replay *replay, uint32_t id, uint16_t cpu)
{
	struct tracked *thread = &replay->threads[id];
	add_row(replay, id, &(struct wait){thread->since_ns, MISSING, MISSING, MISSING, thread->state}, cpu);
	set_run(replay, thread, MISSING);
	thread->phase = PHASE_UNKNOWN;
}

// For an unseen thread that turns up on a CPU: it has run there from its start, unless the CPU has switched since.
static void adopt_running(struct replay *replay, uint32_t id, uint16_t cpu)
{
	struct tracked *thread = &replay->threads[id];
	const struct cpu *place = &replay->cpus.items[cpu];
	if (place->switched_ns > thread->since_ns) {
		miss_switch_in(replay, id, cpu);
		return;
	}
	if (place->thread) {
		struct tracked *old = &replay->threads[place->thread];
		if (replay->model->threads.items[id].origin == ORIGIN_EXEC &&
		    replay->model->threads.items[place->thread].end_ns != MISSING) {
			end_run(replay, old, thread->since_ns);
			old->phase = PHASE_UNKNOWN;
		} else {
			replay_lose_thread(replay, old);
		}
	}
	add_row(replay, id, &(struct wait){thread->since_ns, thread->since_ns, .state = STATE_RUNNING}, cpu);
	start_run(replay, id, cpu, thread->since_ns);
}

void replay_reconcile(struct replay *replay, uint32_t id, uint16_t cpu)
{
	if (id > THREAD_IDLE) {
		struct tracked *thread = &replay->threads[id];
		if (thread->phase == PHASE_UNSEEN)
			adopt_running(replay, id, cpu);
		else if (thread->phase == PHASE_OFF)
			miss_switch_in(replay, id, cpu);
		else if (thread->phase == PHASE_RUNNING)
			replay_lose_thread(replay, thread);
	}
	uint32_t other = replay->cpus.items[cpu].thread;
	if (other && other != id)
		replay_lose_thread(replay, &replay->threads[other]);
}

// The switch-in was not reported, but the thread's CPU time says when it was, unless that spans runs that were lost.
static void apply_arrival(struct replay *replay, const struct thread_state_event *event)
{
	struct tracked *thread = &replay->threads[event->thread];
	if (thread->phase != PHASE_OFF || measure(replay, ANY_CPU, thread->since_ns, event->time_ns) == MISSING)
		return;
	// The wake-up may have gone unreported too, so one from before the wait proves nothing.
	if (thread->waker.time_ns < thread->since_ns)
		thread->waker.time_ns = MISSING;
	vec_extend_to(&replay->cpus, event->cpu + 1);
	int64_t earliest_ns = MAX(thread->since_ns, replay->cpus.items[event->cpu].switched_ns);
	int64_t in_ns = event->time_ns - (int64_t)MIN(event->ran_ns, (uint64_t)event->time_ns);
	replay_switch(replay, &(struct switch_event){MAX(in_ns, earliest_ns), event->cpu, .next = event->thread});
}

void replay_state(struct replay *replay, const struct thread_state_event *event)
{
	struct tracked *thread = &replay->threads[event->thread];
	if (event->thread > THREAD_IDLE && event->ran_ns)
		apply_arrival(replay, event);
	if (event->thread <= THREAD_IDLE || thread->phase != PHASE_UNSEEN || !event->state)
		return;
	if (event->state == STATE_RUNNING) {
		vec_extend_to(&replay->cpus, event->cpu + 1);
		adopt_running(replay, event->thread, event->cpu);
		return;
	}
	thread->phase = event->state == STATE_DEAD ? PHASE_UNKNOWN : PHASE_OFF;
	// After a wake-up, the state no longer says how the thread had been waiting.
	if (thread->waker.time_ns == MISSING) {
		thread->state = event->state;
		thread->stack = event->stack;
	}
}

void replay_finish(struct replay *replay, int64_t end_ns)
{
	for (uint32_t id = THREAD_IDLE + 1; id < replay->model->threads.count; id++) {
		struct tracked *thread = &replay->threads[id];
		if (thread->phase == PHASE_RUNNING) {
			end_run(replay, thread, end_ns);
		} else if (thread->phase == PHASE_OFF && thread->since_ns < end_ns) {
			struct wait wait = measure_wait(replay, thread, end_ns, false);
			add_row(replay, id, &wait, -1);
			set_run(replay, thread, 0);
		}
	}
}

struct tracked *replay_track_threads(const struct model *model)
{
	const uint64_t *counts = model->trace->row_counts;
	bool recorded = counts[EVENT_switch] || counts[EVENT_wakeup];
	struct tracked *threads = mem_zarray(model->threads.count, sizeof(*threads));
	for (size_t id = 0; id < model->threads.count; id++) {
		const struct thread *thread = &model->threads.items[id];
		threads[id] = (struct tracked){MAX(thread->start_ns, 0), .waker = {MISSING}, .row = NO_ROW};
		if (thread->origin == ORIGIN_FORK && recorded) {
			threads[id].phase = PHASE_OFF;
			threads[id].state = STATE_NEW;
		}
	}
	return threads;
}

void replay_cleanup(struct replay *replay)
{
	gaps_cleanup(&replay->gaps);
	gaps_cleanup(&replay->interrupt_gaps);
	free(replay->threads);
	vec_free(&replay->cpus);
}
