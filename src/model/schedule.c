// Switches, wake-ups, threads' states, interrupts and priorities each come in order of time. They are merged here, and
// handed to the replay.
#include "model/schedule.h"

#include <sys/mman.h>

#include "base/parallel.h"
#include "model/lookups.h"
#include "model/replay.h"
#include "model/stream.h"

#define NEVER INT64_MAX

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

// Without fields, it has no events.
static struct source source_open(const struct model *model, enum event_id id, field_set fields)
{
	struct range none = {INT64_MAX, INT64_MAX};
	return (struct source){stream_open(model, id, fields | 1, fields ? (struct range){0} : none)};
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
	                      OPTIONAL_FIELD(source, wakeup, stack), OPTIONAL_FIELD(source, wakeup, context),
	                      OPTIONAL_FIELD(source, wakeup, by_sender)};
	replay_wakeup(replay, FIELD(source, wakeup, wakee), waker);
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
	replay_switch(replay, &event);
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
	replay_state(replay, &event);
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
	wakeup_fields |= build_wants(build, SWITCH_WAKER) || build_wants(build, SWITCH_WOKE)
	                         ? FIELD_BIT(wakeup, context) | FIELD_BIT(wakeup, thread) | FIELD_BIT(wakeup, by_sender)
	                         : 0;
	wakeup_fields |= build_wants(build, SWITCH_WAKER_STACK) ? FIELD_BIT(wakeup, stack) : 0;

	field_set interrupt_fields =
	        FIELD_BIT(interrupt, thread) | FIELD_BIT(interrupt, is_work) | FIELD_BIT(interrupt, own_ns);
	field_set priority_fields = FIELD_BIT(priority, thread) | FIELD_BIT(priority, priority);
	bool wants_interrupts = build_wants(build, SWITCH_RUN) || build_wants(build, SWITCH_INTERRUPT);
	const struct model *model = replay->model;

	SCOPED(sources)
	struct sources sources = {
	        source_open(model, EVENT_interrupt, wants_interrupts ? interrupt_fields : 0),
	        source_open(model, EVENT_priority, build_wants(build, SWITCH_PRIORITY) ? priority_fields : 0),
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
	build_values(build, SWITCH_INTERRUPT, model->trace->row_counts[EVENT_interrupt] ? STORE_SMALL : STORE_MISSING,
	             most_rows);
	build_values(build, SWITCH_ON_CPU, STORE_SMALL, most_rows);
	build_codes(build, SWITCH_WOKE, 2, most_rows);
	build_codes(build, SWITCH_PRIORITY, UINT8_MAX + 1, most_rows);
	build_codes(build, SWITCH_WAKER_KIND, CONTEXT_TIMER + 1, most_rows);
	build_codes(build, SWITCH_WAKER, 2 * model->threads.count + 2, most_rows);
	build_codes(build, SWITCH_PREVIOUS, model->threads.count, most_rows);
	return build_stacks(model, build, SWITCH_STACK, most_rows, err) &&
	       build_stacks(model, build, SWITCH_WAKER_STACK, most_rows, err);
}

struct building {
	struct replay *replay;
	struct error *err;
	size_t likely_rows;
	bool is_done;
};

// The kernel takes about as long to hand out fresh pages as the replay to fill them, so another core asks for them.
static void replay_or_prepare(void *context, size_t job, unsigned worker)
{
	(void)worker;
	enum {
		STEP_ROWS = 1 << 19
	};
	struct building *building = context;
	if (!job)
		building->is_done = replay_events(building->replay, building->err);
	for (size_t rows = STEP_ROWS; job && rows <= building->likely_rows; rows += STEP_ROWS) {
		for (unsigned i = 0; i < TABLE_MOST_STORES; i++) {
			const struct store *store = &building->replay->build->stores[i];
			size_t cell_bytes = store_cell_bytes(store);
			if (cell_bytes &&
			    (building->replay->has_stacks || (i != SWITCH_STACK && i != SWITCH_WAKER_STACK)))
				madvise((char *)store->cells + (rows - STEP_ROWS) * cell_bytes, STEP_ROWS * cell_bytes,
				        MADV_POPULATE_WRITE);
		}
	}
}

bool schedule_build(struct model *model, struct table_build *build, struct error *err)
{
	uint32_t basics =
	        1 << SWITCH_THREAD | 1 << SWITCH_WAIT | 1 << SWITCH_READY | 1 << SWITCH_RUN | 1 << SWITCH_ON_CPU;
	SCOPED(replay) struct replay replay = {model, build, model_range(model, model->options.range)};
	replay.detailed = build->wanted & ~basics;
	replay.has_stacks = model->trace->row_counts[EVENT_stack];
	replay.threads = replay_track_threads(model);

	SCOPED(vec) struct losses losses = {0};
	int64_t end_ns;
	if (!losses_read(model, &losses, err) || !find_end(model, &end_ns, err) || !make_stores(model, build, err))
		return false;
	gaps_init(&replay.gaps, &losses, LOST_SWITCHES);
	gaps_init(&replay.interrupt_gaps, &losses, LOST_INTERRUPTS);
	const uint64_t *counts = model->trace->row_counts;
	size_t likely_rows = range_is_whole(model->options.range) ? MIN(counts[EVENT_switch], counts[EVENT_wakeup]) : 0;
	struct building building = {&replay, err, likely_rows};
	parallel_for(likely_rows && replay.detailed ? 2 : 1, replay_or_prepare, &building);
	if (!building.is_done)
		return false;
	replay_finish(&replay, end_ns);

	build->stores[SWITCH_CPU].code_count = replay.cpus.count + 1;
	build_stacks_finish(model, build, SWITCH_STACK);
	build_stacks_finish(model, build, SWITCH_WAKER_STACK);
	return true;
}
