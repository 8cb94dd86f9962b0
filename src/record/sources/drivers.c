#include "record/event_fields.h"
#include "record/probe/records/generic.h"
#include "record/session.h"
#include "trace/transitions.h"

// The calls under way. Each owns the text that its span's fields point to.
struct drivers {
	VEC(struct open_call {
		uint64_t key;
		int64_t start_ns; // by the probes' clock
		char *fields;
		bool is_step;
	}) open;
};

static bool check(const struct kernel_features *kernel, struct error *err)
{
	return kernel_has_tracepoint(kernel, "module_load") || kernel_has_tracepoint(kernel, "rpm_suspend") ||
	       fail(err, "this kernel has neither modules nor power management");
}

static bool prepare(struct session *session, struct error *err)
{
	(void)err;
	session->states[SOURCE_drivers] = mem_zalloc(sizeof(struct drivers));
	return true;
}

static const char *power_name(const struct driver_call *call)
{
	enum {
		WAKES = 0xf0
	};
	// By the bits of the kernel's PM_EVENT_ values.
	static const char *const names[] = {"freeze", "suspend", "poweroff", "quiesce",
	                                    "resume", "thaw",    "restore",  "recover"};
	// The kernel does not say whose callbacks come before and after all the others.
	if (!call->callback[0])
		return call->power_event & WAKES ? "complete" : "prepare";
	unsigned bit = __builtin_ctz(call->power_event | 1U << COUNT_OF(names));
	return bit < COUNT_OF(names) ? names[bit] : "power";
}

static const char *name_of(const struct driver_call *call)
{
	static const char *const names[] = {
	        [DRIVER_MODULE_LOAD] = "module_load",
	        [DRIVER_MODULE_UNLOAD] = "module_unload",
	        [DRIVER_INITCALL] = "initcall",
	        [DRIVER_RUNTIME_SUSPEND] = "runtime_suspend",
	        [DRIVER_RUNTIME_RESUME] = "runtime_resume",
	        [DRIVER_SLEEP_STEP] = SLEEP_STEP_EVENT,
	};
	return call->work == DRIVER_POWER ? power_name(call) : names[call->work];
}

// Cuts the call's texts down to what the trace is to have.
static void add_fields(struct driver_call *call, struct buffer *fields)
{
	if (call->work == DRIVER_MODULE_LOAD || call->work == DRIVER_MODULE_UNLOAD) {
		fields_add_text(fields, "module", call->subject);
	} else if (call->work == DRIVER_INITCALL) {
		char *module = strchrnul(call->subject, '[');
		module += *module != '\0';
		*strchrnul(module, ']') = '\0';
		// The kernel writes the address of a function that it cannot name.
		call->subject[strncmp(call->subject, "0x", 2) ? strcspn(call->subject, " ") : 0] = '\0';
		fields_add_text(fields, "function", call->subject);
		fields_add_text(fields, "module", module);
	} else if (call->work == DRIVER_SLEEP_STEP) {
		fields_add_text(fields, "step", call->subject);
	} else {
		fields_add_text(fields, "device", call->subject);
		fields_add_text(fields, "driver", call->driver);
	}
	if (call->work == DRIVER_POWER) {
		size_t length = strlen(call->callback);
		call->callback[length - (length && call->callback[length - 1] == ' ')] = '\0';
		fields_add_text(fields, "callback", call->callback);
	}
}

static void drop_call(struct session *session, size_t index)
{
	struct drivers *drivers = session->states[SOURCE_drivers];
	span_drop(&session->spans, EVENT_event, drivers->open.items[index].key);
	free(drivers->open.items[index].fields);
	drivers->open.items[index] = drivers->open.items[--drivers->open.count];
}

static void on_driver(struct session *session, const struct ring_entry *entry)
{
	struct drivers *drivers = session->states[SOURCE_drivers];
	const struct driver_record *record = (const void *)entry->record;
	struct driver_call call = record->call;
	// The kernel does not report the end of every step that fails, but all are over once processes are thawed.
	bool is_step = call.work == DRIVER_SLEEP_STEP, is_awake = is_step && !strcmp(call.subject, LAST_SLEEP_STEP);
	for (size_t i = drivers->open.count; i--;)
		if (drivers->open.items[i].key == call.key || (is_awake && drivers->open.items[i].is_step))
			drop_call(session, i);

	bool has_ended = record->head.detail;
	const char *name = name_of(&call);
	SCOPED(buffer) struct buffer fields = {0};
	add_fields(&call, &fields);
	if (has_ended && call.work != DRIVER_MODULE_UNLOAD && !is_step)
		fields_add_integer(&fields, call.work == DRIVER_MODULE_LOAD ? "failed" : "result", record->result);
	struct event_event event = {
	        .time_ns = session->now_ns,
	        .duration_ns = call.work == DRIVER_MODULE_UNLOAD ? UNKNOWN_I64
	                                                         : (int64_t)(record->head.time_ns - call.start_ns),
	        .in_interrupt = record->in_interrupt,
	        .cpu = (int)entry->cpu,
	        .thread = record->in_interrupt ? 0 : session_thread(session, record->head.tid),
	        .provider = session_word(session, DRIVERS_PROVIDER),
	        .name = session_word(session, name),
	        .subject = trace_writer_string(session->writer, call.subject[0] ? call.subject : NULL),
	        .stack = session_stack(session, entry, sizeof(*record)),
	        .fields = fields_finish(&fields),
	};
	if (has_ended) {
		trace_writer_add(session->writer, EVENT_event, &event);
		return;
	}
	*(struct event_event *)span_begin(&session->spans, EVENT_event, call.key, sizeof(event), 0) = event;
	vec_push(&drivers->open, (struct open_call){call.key, (int64_t)call.start_ns, MOVE(fields.items), is_step});
}

// A call whose end may have been lost must not seem to hang. If it has yet to end, that record says all.
static void drop_doubtful_calls(struct session *session)
{
	struct drivers *drivers = session->states[SOURCE_drivers];
	for (size_t i = drivers->open.count; i--;)
		if (drivers->open.items[i].start_ns <= session->lost_until_ns)
			drop_call(session, i);
}

static void free_state(void *state)
{
	struct drivers *drivers = state;
	VEC_FOR(call, &drivers->open)
		free(call->fields);
	vec_free(&drivers->open);
	free(drivers);
}

const struct source drivers_source = {
        .name = "drivers",
        .about = "Module loads, initcalls and device power callbacks, with their durations",
        .needs = SOURCE_BIT(context),
        .lost_bit = LOST_EVENTS,
        .handlers = {[RECORD_DRIVER] = on_driver},
        .check = check,
        .prepare = prepare,
        .poll = drop_doubtful_calls,
        .review_spans = drop_doubtful_calls,
        .free = free_state,
};
