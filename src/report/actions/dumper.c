#include <inttypes.h>
#include <strings.h>

#include "base/units.h"
#include "model/stacks.h"
#include "query/aggregate.h"
#include "report/action.h"
#include "report/dumper_lines.h"
#include "report/dumper_rows.h"
#include "report/facts.h"
#include "report/fields.h"
#include "trace/start_time.h"

// In ETW's units of 100 ns, from 1601 to 1970.
#define FILETIME_OF_1970 116444736000000000LL

// What a CSwitch row says of a thread's past. Times are MISSING until they are seen.
struct history {
	int64_t left_ns, ready_ns, arrived_ns, priority;
	int64_t interrupted_ns; // since it arrived
	uint32_t stack;
};

struct dumper {
	const struct action_request *request;
	const struct dumper_lines *lines;
	struct history *histories; // by thread
	int64_t trusted_ns;        // switches were lost up to here
	bool excludes_interrupts;
	bool *providers; // if not NULL, by the model's id: the only ones to write
};

// The idle thread is on many CPUs at once, so like an unknown one it has no history.
static struct history *history_of(const struct dumper *dumper, uint32_t thread, struct history *blank)
{
	*blank = (struct history){MISSING, MISSING, MISSING, MISSING};
	return thread > THREAD_IDLE && thread < dumper->request->model->threads.count ? &dumper->histories[thread]
	                                                                              : blank;
}

static int64_t since(const struct dumper *dumper, int64_t earlier_ns, int64_t time_ns)
{
	return earlier_ns >= dumper->trusted_ns ? time_ns - earlier_ns : MISSING;
}

static void note_switch(const struct dumper *dumper, const struct switch_event *event, struct noted_switch_event *noted)
{
	struct history blanks[2];
	struct history *prev = history_of(dumper, event->prev, &blanks[0]),
	               *next = history_of(dumper, event->next, &blanks[1]);
	int64_t time_ns = event->time_ns, ran_ns = since(dumper, prev->arrived_ns, time_ns);
	*noted = (struct noted_switch_event){*event,
	                                     since(dumper, next->left_ns, time_ns),
	                                     since(dumper, next->ready_ns, time_ns),
	                                     ran_ns == MISSING ? MISSING : MAX(ran_ns - prev->interrupted_ns, 0),
	                                     next->priority,
	                                     prev->priority,
	                                     next->stack};
	// A thread can be woken before it has left.
	bool ready = event->state == STATE_READY || event->state == STATE_RUNNING || prev->ready_ns != MISSING;
	*prev = (struct history){time_ns, ready ? time_ns : MISSING, MISSING, prev->priority, .stack = event->stack};
	*next = (struct history){MISSING, MISSING, time_ns, next->priority};
}

static void note_state(const struct thread_state_event *event, struct history *history)
{
	if (history->left_ns != MISSING || history->arrived_ns != MISSING || event->state == STATE_RUNNING)
		return;
	history->stack = event->stack;
	if (event->state == STATE_NEW)
		history->ready_ns = event->time_ns;
}

static void note_other(struct dumper *dumper, const struct event_type *type, const void *row)
{
	struct history blank;
	if (type == &event_types[EVENT_wakeup]) {
		const struct wakeup_event *event = row;
		history_of(dumper, event->wakee, &blank)->ready_ns = event->time_ns;
	} else if (type == &event_types[EVENT_priority]) {
		const struct priority_event *event = row;
		history_of(dumper, event->thread, &blank)->priority = event->priority;
	} else if (type == &event_types[EVENT_thread_state]) {
		const struct thread_state_event *event = row;
		note_state(event, history_of(dumper, event->thread, &blank));
	} else if (type == &event_types[EVENT_interrupt] && dumper->excludes_interrupts) {
		const struct interrupt_event *event = row;
		struct history *history = history_of(dumper, event->thread, &blank);
		if (!event->is_work && event->own_ns > 0)
			history->interrupted_ns = add_saturating(history->interrupted_ns, event->own_ns);
	} else if (type == &event_types[EVENT_lost]) {
		const struct lost_event *event = row;
		if (event->affects & LOST_SWITCHES)
			dumper->trusted_ns =
			        MAX(dumper->trusted_ns,
			            add_saturating(event->time_ns, (int64_t)(event->duration_ns & INT64_MAX)));
	}
}

static size_t review(void *context, struct ordered_event *events, size_t count, struct buffer *scratch)
{
	struct dumper *dumper = context;
	if (!count)
		return 0;
	vec_reserve(scratch, count * sizeof(struct noted_switch_event));
	struct noted_switch_event *noted = (struct noted_switch_event *)scratch->items;
	size_t early_count = 0;
	for (struct ordered_event *event = events; event < events + count; event++) {
		const struct event_type *type = dumper_event_type(event);
		early_count += *(const int64_t *)event->event < dumper->request->range.from_ns;
		if (type == &event_types[EVENT_switch]) {
			note_switch(dumper, event->event, noted);
			event->event = noted++;
		} else {
			note_other(dumper, type, event->event);
		}
	}
	return early_count;
}

static size_t add_lines(const void *context, const struct ordered_event *events, size_t count, struct event_page *page,
                        size_t full_bytes)
{
	const struct dumper *dumper = context;
	if (!dumper->providers)
		return dumper_lines_add(dumper->lines, events, count, page, full_bytes);
	const struct event_event *event = events->event;
	bool wanted = dumper->providers[model_string(dumper->request->model, event->provider)];
	return wanted ? dumper_lines_add(dumper->lines, events, 1, page, full_bytes) : 1;
}

static bool *choose_providers(const struct action_request *request)
{
	const struct strings *pool = &request->model->strings;
	bool *chosen = mem_zarray(pool->all.count + 1, sizeof(*chosen));
	const char *name;
	for (size_t i = 0; (name = action_value(request, "provider", i)); i++) {
		bool found = false;
		for (uint32_t id = 1; id <= pool->all.count; id++)
			if (!strcasecmp(strings_get(pool, id).text, name))
				found = chosen[id] = true;
		SCOPED(mem)
		char *sentence = mem_printf("the trace has no provider '%.100s': they go by name here", name);
		if (!found)
			request->warn(sentence);
	}
	return chosen;
}

static bool write_header(const struct dumper *dumper, struct output *out, struct error *err)
{
	struct model *model = dumper->request->model;
	SCOPED(facts) struct facts facts = {0};
	if (!facts_load(model, &facts, err))
		return false;
	fields_print(out, "BeginHeader");
	dumper_lines_add_header(dumper->lines, &out->pending);
	buffer_add_text(&out->pending, "EndHeader\nOS Version: ");
	field_add_plain(&out->pending, string_of(facts_text(&facts, "kernel")));
	int64_t start_ns = start_time_parse_wall(facts_text(&facts, FACT_START_TIME));
	buffer_printf(&out->pending,
	              ", Trace Size: %" PRIu64 "KB, Events Lost: %" PRId64 ", Buffers lost: %zu, Trace Start: %lld, "
	              "Trace Length: %lld sec, PointerSize: 8, Trace Name: ",
	              model->trace->size_bytes / 1024, facts_lost_events(model, &facts), model->trace->damage.count,
	              start_ns < 0 ? 0 : FILETIME_OF_1970 + start_ns / 100, model->end_ns / NS_PER_S);
	field_add_plain(&out->pending, string_of(dumper->request->path));
	fields_print(out, "\nFirstReliableEventTimeStamp, 0\nFirstReliableCSwitchEventTimeStamp, 0");
	return true;
}

static bool run(const struct action_request *request, struct output *out, struct error *err)
{
	struct model *model = request->model;
	if (!stacks_load(model, err))
		return false;
	SCOPED(dumper_lines) struct dumper_lines *lines = dumper_lines_create(model, request->for_machine);
	SCOPED(mem) struct history *histories = mem_zarray(model->threads.count + 1, sizeof(*histories));
	for (size_t i = 0; i < model->threads.count; i++)
		histories[i] = (struct history){MISSING, MISSING, MISSING, MISSING};
	SCOPED(mem) bool *providers = action_has(request, "provider") ? choose_providers(request) : NULL;
	struct dumper dumper = {request, lines, histories, 0, action_has(request, "exc_dpcisr"), providers};
	if (!write_header(&dumper, out, err))
		return false;

	size_t count;
	const struct event_source *all = dumper_lines_sources(lines, &count);
	SCOPED(vec) VEC(struct event_source) sources = {0};
	for (size_t i = 0; i < count; i++)
		if (!providers || all[i].type == &event_types[EVENT_event])
			vec_push(&sources, all[i]);
	// What came before the range is read too, for the histories.
	SCOPED(event_order)
	struct event_order *order = event_order_create(model, sources.items, sources.count,
	                                               (struct range){0, request->range.to_ns}, STACKS_RESOLVED);
	return event_pages_write(order, &(struct event_layout){&dumper, add_lines, review}, out, err);
}

static const struct action_option options[] = {
        ACTION_RANGE,
        {"provider", "NAME...", "only the events of these providers"},
        {"exc_dpcisr", NULL, "InSwitchTime leaves out interrupts"},
        {"stacktimeshifting", NULL, "whole stacks, right after their events (always so)"},
        {"add_inline", NULL, "inlined calls as frames (always so)"},
        {"add_rawdata"},
        {"add_pgodata"},
        {0},
};

const struct action dumper_action = {"dumper", "every event, in time order (the default)", options, .run = run};
