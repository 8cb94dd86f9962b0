#include <inttypes.h>

#include "model/lookups.h"

enum {
	TIME,
	DURATION,
	THREAD,
	CAUSE,
	PRIORITY,
	OLD_PRIORITY,
	BASE,
	NICE,
	POLICY,
	LEVEL,
	DONOR
};

enum cause {
	CAUSE_NONE,
	CAUSE_INITIAL,
	CAUSE_POLICY,
	CAUSE_NICE,
	CAUSE_INHERIT,
	CAUSE_RESTORE,
	CAUSE_BOOST,
	CAUSE_COUNT
};

static const char *const causes[CAUSE_COUNT] = {NULL, "initial", "policy", "nice", "inherit", "restore", "boost"};

static DEFINE_LOOKUP(cause, known_id(model_intern(model, causes[cell])));

static const struct column_decl columns[] = {
        {"time_ns", TYPE_TIME, TIME, NULL, "When it was first seen"},
        {"duration_ns", TYPE_DURATION, DURATION, NULL, "Until the next change, or the end of the thread or trace",
         .starts_at = "time_ns"},
        THREAD_COLUMNS(THREAD),
        {"cause", TYPE_TEXT, CAUSE, cause,
         "initial (the thread's first), nice, policy (or its real-time level), inherit or restore (inheritance ends)"},
        {"priority", TYPE_NUMBER, PRIORITY, NULL,
         "The one in effect. Lower runs first: -1 is deadline, 0 to 99 real time, and the rest 120 plus `nice`"},
        {"old_priority", TYPE_NUMBER, OLD_PRIORITY, NULL, "The one before"},
        {"base_priority", TYPE_NUMBER, BASE, NULL, "Its own, without inheritance"},
        {"nice", TYPE_NUMBER, NICE, NULL, "Nice value"},
        {"policy", TYPE_TEXT, POLICY, lookup_id, "normal, batch, idle, fifo, round-robin, deadline or ext"},
        {"level", TYPE_TEXT, LEVEL, lookup_id,
         "The one in effect as `nice` and `chrt` give it: nice 5, real time 20 or deadline"},
        {"donor_process", TYPE_TEXT, DONOR, lookup_thread_process, "The program that waits for its lock"},
        {"donor_thread", TYPE_TEXT, DONOR, lookup_thread_name, "That thread's name"},
        {"donor_tid", TYPE_NUMBER, DONOR, lookup_thread_tid, "Its thread id"},
        {"donor_thread_key", TYPE_NUMBER, DONOR, lookup_id, "Its thread_key"},
};

#define CHANGES "cause != 'initial'"

static const struct preset_decl presets[] = {
        {"By priority", "level, policy, process, thread", "count, sum(duration_ns)"},
        {"Changes", "process, thread, tid, cause, old_priority, priority", "count, sum(duration_ns)", "count", CHANGES},
        {"Inheritance", "process, thread, donor_process, donor_thread", "count, sum(duration_ns), max(duration_ns)",
         "count", "cause = 'inherit'"},
};

static const struct graph_decl graphs[] = {
        {"lanes", "Thread lanes", GRAPH_SPANS, "process, thread, tid, thread_key", .preset = 0,
         .states = {{"priority", "duration_ns"}}, .label = "level"},
        {"changes", "Changes", GRAPH_BARS, "cause", "count", CHANGES, .preset = 1},
};

struct history {
	struct model *model;
	struct table_build *build;
	struct latest {
		struct priority_event event;
		size_t row; // plus 1
	} * threads;
};

static enum cause cause_of(const struct latest *latest, const struct priority_event *event)
{
	const struct priority_event *old = &latest->event;
	if (!latest->row)
		return CAUSE_INITIAL;
	if (event->policy != old->policy || (event->base != old->base && event->nice == old->nice))
		return CAUSE_POLICY;
	if (event->nice != old->nice)
		return CAUSE_NICE;
	if (event->priority == old->priority)
		return CAUSE_NONE;
	return event->priority == event->base ? CAUSE_RESTORE
	       : event->nice == UNKNOWN_I64   ? CAUSE_BOOST
	                                      : CAUSE_INHERIT;
}

static void end_row(const struct history *history, const struct latest *latest, int64_t end_ns)
{
	if (latest->row)
		store_set(&history->build->stores[DURATION], latest->row - 1, MAX(end_ns - latest->event.time_ns, 0));
}

static uint32_t thread_id(const struct model *model, uint32_t id)
{
	return id < model->threads.count ? id : 0;
}

static uint32_t level_of(struct model *model, int64_t priority)
{
	enum {
		PRIORITY_OF_NICE_0 = 120,
		LAST_REAL_TIME = 99
	};
	if (priority < 0)
		return priority == -1 ? model_intern(model, "deadline") : 0;
	SCOPED(mem)
	char *text = model->is_windows           ? mem_printf("%" PRId64, priority)
	             : priority > LAST_REAL_TIME ? mem_printf("nice %" PRId64, priority - PRIORITY_OF_NICE_0)
	                                         : mem_printf("real time %" PRId64, LAST_REAL_TIME - priority);
	return model_intern(model, text);
}

static void set_text(struct store *store, size_t row, uint32_t text)
{
	store_set(store, row, text);
	store->code_count = MAX(store->code_count, text + 1);
}

static void add_event(void *context, const void *unchecked)
{
	const struct history *history = context;
	struct model *model = history->model;
	struct priority_event event = *(const struct priority_event *)unchecked;
	event.time_ns = model_time(model, event.time_ns);
	event.thread = thread_id(model, event.thread);
	event.policy = model_string(model, event.policy);
	struct latest *latest = &history->threads[event.thread];
	enum cause cause = cause_of(latest, &event);
	if (!cause)
		return;
	struct store *stores = history->build->stores;
	size_t row = history->build->row_count++;
	store_set(&stores[TIME], row, event.time_ns);
	store_set(&stores[THREAD], row, event.thread);
	store_set(&stores[CAUSE], row, cause);
	store_set(&stores[PRIORITY], row, event.priority);
	store_set(&stores[OLD_PRIORITY], row, latest->row ? latest->event.priority : MISSING);
	store_set(&stores[BASE], row, event.base);
	store_set(&stores[NICE], row, event.nice);
	set_text(&stores[POLICY], row, event.policy);
	if (stores[LEVEL].form)
		set_text(&stores[LEVEL], row, level_of(model, event.priority));
	store_set(&stores[DONOR], row, thread_id(model, event.donor));
	end_row(history, latest, event.time_ns);
	*latest = (struct latest){event, row + 1};
}

static bool build_rows(struct model *model, struct table_build *build, struct error *err)
{
	size_t most_rows = model->trace->row_counts[EVENT_priority];
	build_values(build, TIME, STORE_WIDE, most_rows);
	build_values(build, DURATION, STORE_WIDE, most_rows);
	build_codes(build, THREAD, model->threads.count, most_rows);
	build_codes(build, CAUSE, CAUSE_COUNT, most_rows);
	for (unsigned store = PRIORITY; store <= NICE; store++)
		build_values(build, store, STORE_SMALL, most_rows);
	build_values(build, POLICY, STORE_CODES_32, most_rows);
	build_values(build, LEVEL, STORE_CODES_32, most_rows);
	build_codes(build, DONOR, model->threads.count, most_rows);

	SCOPED(mem) struct latest *threads = mem_zarray(model->threads.count, sizeof(*threads));
	struct history history = {model, build, threads};
	if (!model_each(model, EVENT_priority, add_event, &history, err))
		return false;
	for (size_t id = 0; id < model->threads.count; id++) {
		int64_t end_ns = model->threads.items[id].end_ns;
		end_row(&history, &threads[id], end_ns == MISSING ? model->end_ns : end_ns);
	}
	return true;
}

const struct table_decl priorities_table = {
        .name = "priorities",
        .title = "Priorities",
        .about = "a stretch in which a thread keeps one priority",
        .notes = "Inheritance shows when it happens. The kernel reports no other change, so each shows at the thread's "
                 "next switch, and a thread that never runs has no row.",
        .columns = columns,
        .column_count = COUNT_OF(columns),
        .span = {"time_ns", .length = "duration_ns"},
        .view = {.listed = "time_ns, duration_ns, process, tid, cause, old_priority, priority, nice, policy, donor_tid",
                 .sort = "time_ns",
                 .group = "process, thread, tid",
                 .measures = "count"},
        TABLE_VIEWS(presets, graphs),
        .build = build_rows,
};
