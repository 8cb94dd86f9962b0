#include "base/units.h"
#include "record/event_fields.h"
#include "record/uprobes/open_calls.h"
#include "record/uprobes/probe_cost.h"
#include "record/uprobes/targets.h"

// Other sources keep spans of the same type, by keys of their own.
#define SPAN_KEY(call) ((call)->key | UINT64_C(0x66) << 56)

enum {
	MOST_OPEN_CALLS = 1 << 20
};

struct calls {
	struct targets targets;
	struct operand *pointers;
	struct open_calls open;
	struct buffer fields[2][CALL_ENDINGS]; // by whether the entry is stepped
	int64_t pruned_ns;
	struct session *session;
	const struct ring_entry *entry;
};

static void adopt(struct session *session, const struct plan *head)
{
	struct calls *calls = session->states[SOURCE_function];
	const struct function_plan *plan = (const struct function_plan *)head;
	for (size_t i = 0; i < plan->sites.count; i++)
		if (plan->sites.items[i].exit)
			calls->pointers[head->first_site + i] = plan->sites.items[i].exit->pointer;
}

const struct target_kind function_kind = {SOURCE_function,    "function",     function_list,  function_plan_make,
                                          function_plan_free, "function_hit", FUNCTION_SITES, adopt};

static struct event_event describe(struct calls *calls, const struct open_call *call, enum call_ending ending)
{
	struct session *session = calls->session;
	return (struct event_event){
	        .time_ns = session->now_ns,
	        .duration_ns = UNKNOWN_I64,
	        .cpu = (int)calls->entry->cpu,
	        .thread = session_thread(session, calls->entry->record->tid),
	        .provider = session_word(session, "function"),
	        .name = trace_writer_string(session->writer, call->function->name),
	        .subject = trace_writer_string(session->writer, call->plan->module),
	        .kind = session_word(session, "call"),
	        .fields = string_in(&calls->fields[call->is_stepped][ending]),
	};
}

static void begin_call(void *context, const struct open_call *call)
{
	struct calls *calls = context;
	struct event_event event = describe(calls, call, CALL_RETURNED);
	event.stack = session_stack(calls->session, calls->entry, sizeof(struct function_record));
	*(struct event_event *)span_begin(&calls->session->spans, EVENT_event, SPAN_KEY(call), sizeof(event), 0) =
	        event;
}

static void end_call(void *context, const struct open_call *call, enum call_ending ending)
{
	struct calls *calls = context;
	struct session *session = calls->session;
	if (ending == CALL_LOST) {
		span_drop(&session->spans, EVENT_event, SPAN_KEY(call));
	} else if (ending == CALL_NOT_BEGUN) {
		struct event_event event = describe(calls, call, ending);
		trace_writer_add(session->writer, EVENT_event, &event);
	} else {
		struct event_event *event = span_find(&session->spans, EVENT_event, SPAN_KEY(call));
		event->fields = string_in(&calls->fields[call->is_stepped][ending]);
		span_end(&session->spans, EVENT_event, SPAN_KEY(call), session->now_ns, session->writer);
	}
}

static void on_hit(struct session *session, const struct ring_entry *entry)
{
	struct calls *calls = session->states[SOURCE_function];
	const struct function_record *record = (const void *)entry->record;
	const struct plan *plan =
	        record->happening == FUNCTION_HIT ? targets_plan(&calls->targets, record->head.detail) : NULL;
	const struct function_plan *own = (const struct function_plan *)plan;
	calls->entry = entry;
	if (plan || record->happening != FUNCTION_HIT)
		open_calls_take(&calls->open, record, own,
		                plan ? &own->sites.items[record->head.detail - plan->first_site] : NULL);
}

static bool is_alive(void *context, uint32_t tgid, uint32_t tid)
{
	const struct calls *calls = context;
	const struct process *process = calls->session->tasks.by_tid[tid ? tid : tgid].process;
	return process && process->tgid == tgid && !process->ended;
}

// The record of a thread's end can be lost like any other.
static void prune(struct session *session)
{
	struct calls *calls = session->states[SOURCE_function];
	calls->pruned_ns = session->now_ns;
	if (calls->open.count > MOST_OPEN_CALLS) {
		int64_t now_ns = session->origin_ns + session->now_ns;
		session_add_loss(session, now_ns, now_ns, -1, calls->open.count, LOST_EVENTS,
		                 "too many calls were under way");
		open_calls_prune(&calls->open, NULL);
	}
	open_calls_prune(&calls->open, is_alive);
}

static void write_fields(struct buffer *fields, struct probe_cost cost, enum call_ending ending)
{
	static const char *const endings[CALL_ENDINGS] = {[CALL_JUMPED_AWAY] = "tail call",
	                                                  [CALL_THREW] = "exception",
	                                                  [CALL_LONGJMPED] = "longjmp",
	                                                  [CALL_EXITED] = "exit",
	                                                  [CALL_UNSEEN] = "unseen"};
	if (endings[ending])
		fields_add_text(fields, "ended", endings[ending]);
	if (cost.whole_ns) {
		fields_add_integer(fields, "probe_ns", cost.whole_ns);
		fields_add_integer(fields, "probe_inside_ns", cost.inside_ns);
	}
	fields_finish(fields);
}

static bool configure(struct session *session, struct probe_config *config, struct error *err)
{
	(void)config;
	struct calls *calls = session->states[SOURCE_function] = mem_zalloc(sizeof(*calls));
	calls->session = session;
	calls->open = (struct open_calls){begin_call, end_call, calls};
	return targets_configure(&calls->targets, &function_kind, session, err);
}

static bool prepare(struct session *session, struct error *err)
{
	struct calls *calls = session->states[SOURCE_function];
	calls->pointers = probes_map_array(session->probes, "function_pointers");
	if (!calls->pointers)
		return fail_os(err, "mapping the functions' probes");
	if (!targets_prepare(&calls->targets, session, err))
		return false;
	struct probe_cost costs[2] = {0};
	probe_cost_measure(session->probes, &calls->targets.files.placements, costs);
	for (size_t i = 0; i < COUNT_OF(costs); i++)
		for (enum call_ending ending = 0; ending < CALL_ENDINGS; ending++)
			write_fields(&calls->fields[i][ending], costs[i], ending);
	return true;
}

static bool start(struct session *session, struct error *err)
{
	(void)err;
	targets_start(session->states[SOURCE_function], session);
	return true;
}

static void follow(struct session *session)
{
	struct calls *calls = session->states[SOURCE_function];
	if (session->now_ns - calls->pruned_ns >= NS_PER_S || calls->open.count > MOST_OPEN_CALLS)
		prune(session);
	targets_poll(&calls->targets, session);
}

static void stop(struct session *session)
{
	targets_stop(session->states[SOURCE_function], session);
}

static void free_state(void *state)
{
	struct calls *calls = state;
	targets_cleanup(&calls->targets);
	open_calls_cleanup(&calls->open);
	for (size_t i = 0; i < COUNT_OF(calls->fields); i++)
		for (enum call_ending ending = 0; ending < CALL_ENDINGS; ending++)
			buffer_cleanup(&calls->fields[i][ending]);
	free(calls);
}

const struct source function_source = {
        .name = "function",
        .argument = "[FILE:]NAME",
        .about = "Every call of a program's chosen functions; wildcards choose several",
        .lost_bit = LOST_EVENTS,
        .handlers = {[RECORD_FUNCTION] = on_hit},
        .check = uprobes_check,
        .check_word = wish_check,
        .configure = configure,
        .prepare = prepare,
        .start = start,
        .poll = follow,
        .review_spans = prune,
        .stop = stop,
        .free = free_state,
};
