// What programs write to trace_marker. Android's forms are LETTER|PID|NAME and more; any other text is a mark.
#include "base/parse.h"
#include "base/text.h"
#include "import/linux/translations.h"
#include "trace/counter.h"

#define PROVIDER "atrace"

bool tracepoint_is_marker(const struct tracepoint_kind *kind)
{
	return kind->translation && kind->translation->translate == translate_marker;
}

int32_t marker_pid(const char *text)
{
	long pid = *text && strchr("BECSFINGH", *text) && text[1] == '|' ? strtol(text + 2, NULL, 10) : 0;
	return pid > 0 && pid <= INT32_MAX ? (int32_t)pid : -1;
}

static struct event_event event_of(struct tracepoints *tracepoints, const struct hit *hit, const char *name)
{
	return (struct event_event){tracepoints->machine->now_ns,
	                            UNKNOWN_I64,
	                            .cpu = hit->cpu,
	                            .thread = hit->thread,
	                            .provider = word(tracepoints, PROVIDER),
	                            .name = word(tracepoints, name),
	                            .stack = hit->stack,
	                            .fields = string_of("{}")};
}

// `innermost` holds the id of an open span, which leads to those around it.
static void begin_span(struct tracepoints *tracepoints, struct event_event event, uint32_t *innermost)
{
	uint32_t id = tracepoints->free_spans.count ? tracepoints->free_spans.items[--tracepoints->free_spans.count]
	                                            : tracepoints->spans.count + 1;
	vec_extend_to(&tracepoints->spans, id);
	tracepoints->spans.items[id - 1] = (struct open_span){event, EXCHANGE(*innermost, id)};
}

static bool end_span(struct tracepoints *tracepoints, uint32_t *innermost)
{
	if (!*innermost)
		return false;
	struct open_span *span = &tracepoints->spans.items[*innermost - 1];
	END_NOW(tracepoints->machine, span->event);
	backlog_add(&tracepoints->machine->backlog, EVENT_event, &span->event);
	vec_push(&tracepoints->free_spans, EXCHANGE(*innermost, span->outer));
	return true;
}

// Ends `text` at its last bar, and returns what follows.
static char *cut_last(char *text)
{
	char *bar = strrchr(text, '|');
	return bar ? (*bar = '\0', bar + 1) : text + strlen(text);
}

// These may overlap in any way and end in another thread, so they are no `span`, which would nest. S and F have
// NAME|COOKIE; G has TRACK|NAME|COOKIE, and H may leave out the name.
static void add_async(struct tracepoints *tracepoints, const struct hit *hit, char letter, int32_t pid, char *rest)
{
	const char *cookie = cut_last(rest), *track = letter == 'G' || letter == 'H' ? strsep(&rest, "|") : NULL;
	SCOPED(mem) char *key = mem_printf("%d|%s|%s", pid, track ? track : rest, cookie);
	uint32_t id = strings_intern(&tracepoints->async_keys, key, strlen(key));
	vec_extend_to(&tracepoints->async_spans, id + 1);
	struct event_event event = event_of(tracepoints, hit, rest ? rest : track);
	event.subject = word(tracepoints, track ? track : cookie);
	if (letter == 'S' || letter == 'G')
		begin_span(tracepoints, event, &tracepoints->async_spans.items[id]);
	else if (!end_span(tracepoints, &tracepoints->async_spans.items[id]))
		backlog_add(&tracepoints->machine->backlog, EVENT_event, &event);
}

// NAME|VALUE, and perhaps a category.
static void add_counter(struct tracepoints *tracepoints, int32_t pid, char *rest)
{
	struct machine *machine = tracepoints->machine;
	char *text = cut_last(rest), *end;
	double real = strtod(text, &end);
	if (end == text)
		real = strtod(text = cut_last(rest), &end);
	struct counter_event event = {machine->now_ns, word(tracepoints, rest), UNKNOWN_I64, .cpu = -1,
	                              .process = cast_process(&machine->cast, pid)};
	if (end != text && !strpbrk(text, ".eEnN"))
		event.value = strtoll(text, NULL, 10);
	else if (end != text)
		counter_set_real(&event, real);
	backlog_add(&machine->backlog, EVENT_counter, &event);
}

bool translate_marker(struct tracepoints *tracepoints, const struct hit *hit)
{
	struct machine *machine = tracepoints->machine;
	char *text = hit_text(tracepoints, hit, "buf");
	text[strcspn(text, "\n")] = '\0';
	if (!*text)
		return false;
	// Tools note their clocks at the start.
	if (starts_with(text, "trace_event_clock_sync:"))
		return true;
	// An end without its start is of a span that began before the trace, and has no name.
	if (*text == 'E' && (!text[1] || text[1] == '|')) {
		end_span(tracepoints, &machine_state(machine, hit->thread)->open_span);
		return true;
	}
	int32_t pid = marker_pid(text);
	char *rest = text[1] == '|' && strchr("BCSFINGH", *text) ? strchr(text + 2, '|') : NULL;
	if (!rest) {
		BACKLOG_ADD(&machine->backlog, mark, machine->now_ns, word(tracepoints, text));
		return true;
	}
	rest++;
	if (*text == 'C') {
		add_counter(tracepoints, pid, rest);
	} else if (*text == 'B') {
		struct event_event event = event_of(tracepoints, hit, strsep(&rest, "|"));
		event.kind = word(tracepoints, "span");
		event.subject = word(tracepoints, rest);
		begin_span(tracepoints, event, &machine_state(machine, hit->thread)->open_span);
	} else if (*text == 'I' || *text == 'N') {
		const char *track = *text == 'N' ? strsep(&rest, "|") : NULL;
		struct event_event event = event_of(tracepoints, hit, rest ? rest : track);
		event.subject = word(tracepoints, track);
		backlog_add(&machine->backlog, EVENT_event, &event);
	} else {
		add_async(tracepoints, hit, *text, pid, rest);
	}
	return true;
}

void finish_spans(struct tracepoints *tracepoints)
{
	VEC_FOR(span, &tracepoints->spans)
		span->event.unfinished = true;
	VEC_FOR(thread, &tracepoints->machine->threads)
		while (end_span(tracepoints, &thread->open_span))
			continue;
	VEC_FOR(innermost, &tracepoints->async_spans)
		while (end_span(tracepoints, innermost))
			continue;
}
