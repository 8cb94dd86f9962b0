// That a key or button went down, and when. Which one is never written, nor is its device (some have a single key) or
// its release (the time that it was held says much).
#include "record/event_fields.h"
#include "record/input/evdev.h"
#include "record/input/focus.h"
#include "record/session.h"

enum {
	FOCUS_KEY = 1, // among the spans
	MOST_NOTICES_AT_ONCE = 64
};

struct input {
	struct evdev *evdev;
	struct focus focus;
	struct buffer focus_fields; // of the open span
};

static bool check(const struct kernel_features *kernel, struct error *err)
{
	return kernel_has_name(kernel, "input_register_device") || !access("/sys/class/input", F_OK) ||
	       getenv("DISPLAY") || fail(err, "this kernel has no input devices, and DISPLAY names no X server");
}

static bool configure(struct session *session, struct probe_config *config, struct error *err)
{
	(void)config;
	struct input *input = session->states[SOURCE_input] = mem_zalloc(sizeof(*input));
	const char *display = getenv("DISPLAY");
	bool has_display = display && *display;
	session_add_fact(session, "focus", "%s", has_display ? "X11" : "not recorded: DISPLAY is not set");
	return (!has_display || focus_start(&input->focus, err)) && evdev_open(&input->evdev, err);
}

static int64_t trace_time(const struct session *session, int64_t time_ns)
{
	return time_ns < session->origin_ns ? 0 : MIN(time_ns - session->origin_ns, session->now_ns);
}

// NULL for what only says that a finger or pen is near.
static const char *kind_of(unsigned code)
{
	if (code >= BTN_DIGI && code < BTN_WHEEL)
		return code == BTN_TOUCH || code == BTN_STYLUS || code == BTN_STYLUS2 ? "button" : NULL;
	bool is_button = (code >= BTN_MISC && code < KEY_OK) || (code >= BTN_DPAD_UP && code <= BTN_DPAD_RIGHT) ||
	                 code >= BTN_TRIGGER_HAPPY;
	return is_button ? "button" : "key";
}

static void on_key(void *context, const struct evdev_key *key, unsigned modifiers)
{
	(void)modifiers;
	struct session *session = context;
	if (key->overrun)
		session_add_loss(session, key->time_ns, key->time_ns, -1, 0, LOST_EVENTS,
		                 "an input device's queue was full");
	else if (kind_of(key->code) && key->time_ns >= session->origin_ns)
		TRACE_ADD(session->writer, event, .time_ns = key->time_ns - session->origin_ns,
		          .duration_ns = UNKNOWN_I64, .cpu = -1, .provider = session_word(session, "input"),
		          .name = session_word(session, kind_of(key->code)), .fields = string_of("{}"));
}

static void on_focus(struct session *session, struct input *input, const struct focus_notice *notice)
{
	const struct event_event *before = span_find(&session->spans, EVENT_event, FOCUS_KEY);
	int64_t time_ns = MAX(trace_time(session, notice->time_ns), before ? before->time_ns : 0);
	span_end(&session->spans, EVENT_event, FOCUS_KEY, time_ns, session->writer);
	if (notice->news == FOCUS_NO_SERVER)
		session_add_loss(session, notice->time_ns, notice->time_ns, -1, 0, LOST_EVENTS,
		                 "the X server cannot be reached, so the focus is unknown from here on");
	if (!notice->window)
		return;
	const struct process *process = notice->pid < MOST_TIDS ? session->tasks.by_pid[notice->pid] : NULL;
	bool is_named = process || !session->probes->config.scoped;
	struct event_event *span = span_begin(&session->spans, EVENT_event, FOCUS_KEY, sizeof(*span), time_ns);
	span->thread = process ? session->tasks.by_tid[process->tgid].id : 0;
	span->provider = session_word(session, "input");
	span->name = session_word(session, "focus");
	input->focus_fields.count = 0;
	if (is_named) {
		span->subject = trace_writer_string(session->writer, notice->class_name[0] ? notice->class_name : NULL);
		fields_add_integer(&input->focus_fields, "window", notice->window);
		fields_add_text(&input->focus_fields, "class", notice->class_name);
	}
	span->fields = fields_finish(&input->focus_fields);
}

static void read_news(struct session *session)
{
	struct input *input = session->states[SOURCE_input];
	evdev_read(input->evdev, on_key, session);
	struct focus_notice notice;
	for (int i = 0; i < MOST_NOTICES_AT_ONCE && focus_read(&input->focus, &notice); i++)
		on_focus(session, input, &notice);
}

static void free_state(void *state)
{
	struct input *input = state;
	evdev_cleanup(&input->evdev);
	focus_cleanup(&input->focus);
	buffer_cleanup(&input->focus_fields);
	free(input);
}

const struct source input_source = {
        .name = "input",
        .about = "When a key or button was pressed, never which; and the window in focus under X11",
        .lost_bit = LOST_EVENTS,
        .check = check,
        .configure = configure,
        .poll = read_news,
        .stop = read_news,
        .free = free_state,
};
