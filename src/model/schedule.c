// A row is added when its thread gets a CPU, which is when its wait is known, and its run is filled in when the thread
// leaves. Switches, wake-ups, threads' states, interrupts and priorities each come in order of time, and are merged
// here.
#include "model/schedule.h"

#include "model/lookups.h"
#include "model/losses.h"
#include "model/stacks.h"
#include "model/stream.h"

#define NO_ROW UINT32_MAX
#define NEVER INT64_MAX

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
};

struct cpu {
	int64_t switched_ns;
	uint32_t thread; // 0 unless a tracked thread is running here
};

struct replay {
	struct model *model;
	struct table_build *build;
	struct range range;
	bool detailed; // something beyond threads and durations is wanted
	bool has_interrupts;
	struct gaps gaps, interrupt_gaps;
	struct tracked *threads;
	VEC(struct cpu) cpus;
};

// The time between two events, or MISSING if others may lie between them.
static inline int64_t measure(const struct replay *replay, int32_t cpu, int64_t from_ns, int64_t to_ns)
{
	return to_ns < from_ns || gaps_overlap(&replay->gaps, cpu, from_ns, to_ns) ? MISSING : to_ns - from_ns;
}

// The part of a row before its run.
struct wait {
	int64_t out_ns, in_ns, wait_ns, ready_ns;
	uint8_t state;
	bool woken; // by the thread's `waker`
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

static inline void store_details(struct replay *replay, const struct tracked *thread, const struct wait *wait, int cpu)
{
	struct store *stores = replay->build->stores;
	uint32_t row = thread->row;
	struct waker waker = wait->woken ? thread->waker : (struct waker){0};
	store_set(&stores[SWITCH_TIME], row, wait->in_ns);
	store_set(&stores[SWITCH_OUT], row, wait->out_ns);
	store_set(&stores[SWITCH_CPU], row, cpu + 1);
	store_set(&stores[SWITCH_STATE], row, wait->state);
	store_set(&stores[SWITCH_PRIORITY], row, thread->priority);
	store_set(&stores[SWITCH_WAKER_KIND], row, waker.context);
	store_set(&stores[SWITCH_WAKER], row,
	          waker.context == CONTEXT_THREAD && waker.thread != THREAD_IDLE ? waker.thread : 0);
	if (stores[SWITCH_STACK].form)
		store_set(&stores[SWITCH_STACK], row,
		          wait->out_ns == MISSING ? 0 : stacks_resolve(replay->model, thread->stack, wait->out_ns));
	if (stores[SWITCH_WAKER_STACK].form)
		store_set(&stores[SWITCH_WAKER_STACK], row, stacks_resolve(replay->model, waker.stack, waker.time_ns));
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
	bool is_known = replay->has_interrupts && on_cpu_ns != MISSING &&
	                (!on_cpu_ns || !gaps_overlap(&replay->interrupt_gaps, thread->cpu, thread->since_ns,
	                                             thread->since_ns + on_cpu_ns));
	store_set(&stores[SWITCH_INTERRUPT], thread->row, is_known ? interrupt_ns : MISSING);
	store_set(&stores[SWITCH_ON_CPU], thread->row, on_cpu_ns);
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
	if (replay->detailed)
		store_run_details(replay, thread, on_cpu_ns, interrupt_ns);
}

// For a running thread whose switch-out must have gone unrecorded.
static void lose_thread(struct replay *replay, struct tracked *thread)
{
	set_run(replay, thread, MISSING);
	replay->cpus.items[thread->cpu].thread = 0;
	thread->phase = PHASE_UNKNOWN;
}

static inline void start_run(struct replay *replay, uint32_t id, uint16_t cpu, int64_t time_ns)
{
	struct tracked *thread = &replay->threads[id];
	thread->phase = PHASE_RUNNING;
	thread->since_ns = time_ns;
	thread->cpu = cpu;
	replay->cpus.items[cpu].thread = id;
}

static inline void end_run(struct replay *replay, struct tracked *thread, int64_t time_ns)
{
	set_run(replay, thread, measure(replay, thread->cpu, thread->since_ns, time_ns));
	replay->cpus.items[thread->cpu].thread = 0;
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
			lose_thread(replay, old);
		}
	}
	add_row(replay, id, &(struct wait){thread->since_ns, thread->since_ns, .state = STATE_RUNNING}, cpu);
	start_run(replay, id, cpu, thread->since_ns);
}

// Puts things right when `id` leaves a CPU that it was not known to be on.
static __attribute__((cold)) void reconcile(struct replay *replay, uint32_t id, uint16_t cpu)
{
	if (id > THREAD_IDLE) {
		struct tracked *thread = &replay->threads[id];
		if (thread->phase == PHASE_UNSEEN)
			adopt_running(replay, id, cpu);
		else if (thread->phase == PHASE_OFF)
			miss_switch_in(replay, id, cpu);
		else if (thread->phase == PHASE_RUNNING)
			lose_thread(replay, thread);
	}
	uint32_t other = replay->cpus.items[cpu].thread;
	if (other && other != id)
		lose_thread(replay, &replay->threads[other]);
}

static inline void switch_out(struct replay *replay, const struct switch_event *event)
{
	uint32_t id = event->prev > THREAD_IDLE ? event->prev : 0;
	if (replay->cpus.items[event->cpu].thread != id)
		reconcile(replay, id, event->cpu);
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
		lose_thread(replay, thread);
	add_row(replay, event->next, &wait, event->cpu);
	start_run(replay, event->next, event->cpu, event->time_ns);
	thread->waker.time_ns = MISSING;
}

static inline void apply_switch(struct replay *replay, const struct switch_event *event)
{
	vec_extend_to(&replay->cpus, event->cpu + 1);
	switch_out(replay, event);
	if (event->next > THREAD_IDLE)
		switch_in(replay, event);
	replay->cpus.items[event->cpu].switched_ns = event->time_ns;
}

static inline void apply_wakeup(struct replay *replay, uint32_t wakee, struct waker waker)
{
	struct tracked *thread = &replay->threads[wakee];
	// The first wake-up after the switch-out ends the wait. Of those before it, the last one counts.
	if (thread->phase != PHASE_OFF || thread->waker.time_ns <= thread->since_ns)
		thread->waker = waker;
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
	apply_switch(replay, &(struct switch_event){MAX(in_ns, earliest_ns), event->cpu, .next = event->thread});
}

static void apply_state(struct replay *replay, const struct thread_state_event *event)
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

// Cuts what is under way at the end of the trace.
static void finish_threads(struct replay *replay, int64_t end_ns)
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

// A place in one stream of events.
struct source {
	struct stream *stream;
	const struct block *block;
	const int64_t *times;
	uint32_t at;
	int64_t next_ns; // NEVER at the end
};

static void source_refill(struct source *source)
{
	source->block = stream_next(source->stream);
	source->times = source->block ? source->block->fields[0] : NULL;
	source->at = 0;
	source->next_ns = source->times ? source->times[0] : NEVER;
}

static inline void source_advance(struct source *source)
{
	if (++source->at < source->block->count)
		source->next_ns = source->times[source->at];
	else
		source_refill(source);
}

static struct source source_open(const struct model *model, enum event_id id, field_set fields)
{
	return (struct source){stream_open(model, id, fields | 1, (struct range){0})};
}

static void source_cleanup(struct source *source)
{
	stream_close(source->stream);
}

// The current event's field, or 0 if it was not asked for.
#define FIELD(source, event, field) BLOCK_FIELD((source)->block, event, field)[(source)->at]
#define OPTIONAL_FIELD(source, event, field) \
	(BLOCK_FIELD((source)->block, event, field) ? FIELD(source, event, field) : 0)

static inline void take_wakeup(struct replay *replay, struct source *source)
{
	struct waker waker = {source->next_ns, OPTIONAL_FIELD(source, wakeup, thread),
	                      OPTIONAL_FIELD(source, wakeup, stack), OPTIONAL_FIELD(source, wakeup, context)};
	apply_wakeup(replay, FIELD(source, wakeup, wakee), waker);
	source_advance(source);
}

static inline void take_switch(struct replay *replay, struct source *source)
{
	struct switch_event event = {
		source->next_ns,
		FIELD(source, switch, cpu),
		FIELD(source, switch, prev),
		FIELD(source, switch, next),
		FIELD(source, switch, state),
		OPTIONAL_FIELD(source, switch, stack)
	};
	apply_switch(replay, &event);
	source_advance(source);
}

static void take_state(struct replay *replay, struct source *source)
{
	struct thread_state_event event = {source->next_ns,
	                                   FIELD(source, thread_state, cpu),
	                                   FIELD(source, thread_state, thread),
	                                   FIELD(source, thread_state, state),
	                                   FIELD(source, thread_state, stack),
	                                   FIELD(source, thread_state, ran_ns)};
	apply_state(replay, &event);
	source_advance(source);
}

static inline void take_interrupt(struct replay *replay, struct source *source)
{
	struct tracked *thread = &replay->threads[FIELD(source, interrupt, thread)];
	// Only the part within the trace counts, and no file can make the sum overflow.
	int64_t own_ns = FIELD(source, interrupt, own_ns);
	if (!FIELD(source, interrupt, is_work) && own_ns > 0)
		thread->interrupt_ns = MIN(thread->interrupt_ns + MIN(own_ns, source->next_ns), source->next_ns);
	source_advance(source);
}

static void take_priority(struct replay *replay, struct source *source)
{
	int64_t priority = FIELD(source, priority, priority);
	bool is_known = priority > -PRIORITY_CODE_OF_0 && priority <= UINT8_MAX - PRIORITY_CODE_OF_0;
	replay->threads[FIELD(source, priority, thread)].priority = is_known ? priority + PRIORITY_CODE_OF_0 : 0;
	source_advance(source);
}

struct sources {
	struct source interrupts, priorities, states, wakeups, switches;
};

static void sources_cleanup(struct sources *sources)
{
	source_cleanup(&sources->interrupts);
	source_cleanup(&sources->priorities);
	source_cleanup(&sources->states);
	source_cleanup(&sources->wakeups);
	source_cleanup(&sources->switches);
}

// The scheduler's own events before a time. At equal times a wake-up comes first.
static void merge_scheduler(struct replay *replay, struct source *wakeups, struct source *switches, int64_t until_ns)
{
	for (;;) {
		if (wakeups->next_ns <= switches->next_ns && wakeups->next_ns < until_ns)
			take_wakeup(replay, wakeups);
		else if (switches->next_ns < until_ns)
			take_switch(replay, switches);
		else
			return;
	}
}

// At equal times they come in the order of the members.
static void merge_sources(struct replay *replay, struct sources *sources)
{
	source_refill(&sources->interrupts);
	source_refill(&sources->states);
	source_refill(&sources->wakeups);
	source_refill(&sources->switches);
	source_refill(&sources->priorities);
	for (;;) {
		int64_t next_ns = MIN(sources->priorities.next_ns, sources->states.next_ns);
		next_ns = MIN(next_ns, sources->interrupts.next_ns);
		merge_scheduler(replay, &sources->wakeups, &sources->switches, next_ns);
		if (next_ns == NEVER)
			return;
		if (sources->interrupts.next_ns == next_ns)
			take_interrupt(replay, &sources->interrupts);
		else if (sources->priorities.next_ns == next_ns)
			take_priority(replay, &sources->priorities);
		else
			take_state(replay, &sources->states);
	}
}

static bool replay_events(struct replay *replay, struct error *err)
{
	const struct table_build *build = replay->build;
	field_set switch_fields =
	        FIELD_BIT(switch, cpu) | FIELD_BIT(switch, prev) | FIELD_BIT(switch, next) | FIELD_BIT(switch, state);
	switch_fields |= build_wants(build, SWITCH_STACK) ? FIELD_BIT(switch, stack) : 0;
	field_set wakeup_fields = FIELD_BIT(wakeup, wakee);
	wakeup_fields |= build_wants(build, SWITCH_WAKER_KIND) ? FIELD_BIT(wakeup, context) : 0;
	wakeup_fields |= build_wants(build, SWITCH_WAKER) ? FIELD_BIT(wakeup, context) | FIELD_BIT(wakeup, thread) : 0;
	wakeup_fields |= build_wants(build, SWITCH_WAKER_STACK) ? FIELD_BIT(wakeup, stack) : 0;

	field_set interrupt_fields =
	        FIELD_BIT(interrupt, thread) | FIELD_BIT(interrupt, is_work) | FIELD_BIT(interrupt, own_ns);
	const struct model *model = replay->model;

	SCOPED(sources)
	struct sources sources = {
	        source_open(model, EVENT_interrupt, interrupt_fields),
	        source_open(model, EVENT_priority, FIELD_BIT(priority, thread) | FIELD_BIT(priority, priority)),
	        source_open(model, EVENT_thread_state, UINT64_MAX),
	        source_open(model, EVENT_wakeup, wakeup_fields),
	        source_open(model, EVENT_switch, switch_fields),
	};
	merge_sources(replay, &sources);
	return stream_finish(sources.switches.stream, err) && stream_finish(sources.wakeups.stream, err) &&
	       stream_finish(sources.states.stream, err) && stream_finish(sources.priorities.stream, err) &&
	       stream_finish(sources.interrupts.stream, err);
}

// In an unfinished file other events may go on after the last switch that was written, and say nothing about waits.
static bool find_end(const struct model *model, int64_t *end_ns, struct error *err)
{
	*end_ns = model->end_ns;
	if (model->trace->finished)
		return true;
	struct checkpoint_event last;
	if (!losses_last_checkpoint(model, &last, err))
		return false;
	VEC_FOR(chunk, &model->trace->chunks)
		if (chunk->type == &event_types[EVENT_switch])
			last.time_ns = MAX(last.time_ns, chunk->last_ns);
	*end_ns = model_time(model, last.time_ns);
	return true;
}

static bool make_stores(struct model *model, struct table_build *build, struct error *err)
{
	// A switch adds a row for the thread that arrives, and one for the thread that leaves if its arrival is
	// missing.
	size_t most_rows = 2 * (model->trace->row_counts[EVENT_switch] + model->threads.count);
	if (most_rows >= NO_ROW)
		return fail(err, "the trace has over %d switches", INT32_MAX);
	build_values(build, SWITCH_TIME, STORE_WIDE, most_rows);
	build_values(build, SWITCH_OUT, STORE_WIDE, most_rows);
	build_values(build, SWITCH_CPU, STORE_CODES_16, most_rows);
	build_codes(build, SWITCH_THREAD, model->threads.count, most_rows);
	build_codes(build, SWITCH_STATE, STATE_NEW + 1, most_rows);
	build_values(build, SWITCH_WAIT, STORE_SMALL, most_rows);
	build_values(build, SWITCH_READY, STORE_SMALL, most_rows);
	build_values(build, SWITCH_RUN, STORE_SMALL, most_rows);
	build_values(build, SWITCH_INTERRUPT, STORE_SMALL, most_rows);
	build_values(build, SWITCH_ON_CPU, STORE_SMALL, most_rows);
	build_codes(build, SWITCH_PRIORITY, UINT8_MAX + 1, most_rows);
	build_codes(build, SWITCH_WAKER_KIND, CONTEXT_TIMER + 1, most_rows);
	build_codes(build, SWITCH_WAKER, model->threads.count, most_rows);
	return build_stacks(model, build, SWITCH_STACK, most_rows, err) &&
	       build_stacks(model, build, SWITCH_WAKER_STACK, most_rows, err);
}

static struct tracked *track_threads(const struct model *model)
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

static void replay_cleanup(struct replay *replay)
{
	gaps_cleanup(&replay->gaps);
	gaps_cleanup(&replay->interrupt_gaps);
	free(replay->threads);
	vec_free(&replay->cpus);
}

bool schedule_build(struct model *model, struct table_build *build, struct error *err)
{
	uint32_t basics = 1 << SWITCH_THREAD | 1 << SWITCH_WAIT | 1 << SWITCH_READY | 1 << SWITCH_RUN;
	SCOPED(replay) struct replay replay = {model, build, model_range(model, model->options.range)};
	replay.detailed = build->wanted & ~basics;
	replay.has_interrupts = model->trace->row_counts[EVENT_interrupt];
	replay.threads = track_threads(model);

	SCOPED(vec) struct losses losses = {0};
	int64_t end_ns;
	if (!losses_read(model, &losses, err) || !find_end(model, &end_ns, err) || !make_stores(model, build, err))
		return false;
	gaps_init(&replay.gaps, &losses, LOST_SWITCHES);
	gaps_init(&replay.interrupt_gaps, &losses, LOST_INTERRUPTS);
	if (!replay_events(&replay, err))
		return false;
	finish_threads(&replay, end_ns);

	build->stores[SWITCH_CPU].code_count = replay.cpus.count + 1;
	build_stacks_finish(model, build, SWITCH_STACK);
	build_stacks_finish(model, build, SWITCH_WAKER_STACK);
	return true;
}
