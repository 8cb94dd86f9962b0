#include "record/boot/story.h"

#include <stdarg.h>
#include <stdio.h>

#include "record/event_fields.h"
#include "trace/start_time.h"
#include "trace/transitions.h"

void story_add(struct story *story, const char *provider, const char *name, const char *subject, int64_t start_ns,
               int64_t end_ns, struct buffer *fields)
{
	vec_push(&story->events,
	         (struct story_event){provider, name, mem_strdup(subject),
	                              mem_strdup(fields ? fields_finish(fields).text : "{}"), start_ns, end_ns});
}

void story_add_fact(struct story *story, const char *name, const char *format, ...)
{
	char *value;
	va_list args;
	va_start(args, format);
	int length = vasprintf(&value, format, args);
	va_end(args);
	vec_push(&story->facts, (struct story_fact){name, mem_checked(length < 0 ? NULL : value)});
}

void story_add_phases(struct story *story, const struct story_phase *phases, size_t count, int64_t end_ns)
{
	while (count--) {
		int64_t start_ns = phases[count].start_ns;
		if (start_ns >= 0 && start_ns < end_ns)
			story_add(story, BOOT_PROVIDER, PHASE_EVENT, phases[count].name, start_ns,
			          EXCHANGE(end_ns, start_ns), NULL);
	}
}

static int compare_ends(const void *left, const void *right)
{
	const struct story_event *a = left, *b = right;
	return COMPARE((uint64_t)a->end_ns - 1, (uint64_t)b->end_ns - 1); // 0 goes last
}

bool story_write(struct story *story, int64_t end_ns, int fd, struct error *err)
{
	SCOPED(trace_writer) struct trace_writer *writer = NULL;
	if (!trace_writer_create(fd, &writer, err))
		return false;
	start_time_write(writer, story->begin_ns, -1);
	VEC_FOR(fact, &story->facts)
		trace_writer_fact(writer, fact->name, fact->value);
	vec_sort(&story->events, compare_ends);
	VEC_FOR(event, &story->events) {
		bool unfinished = !event->end_ns || event->end_ns > end_ns;
		int64_t from_ns = MAX(event->start_ns, story->begin_ns), to_ns = unfinished ? end_ns : event->end_ns;
		if (from_ns <= to_ns)
			TRACE_ADD(writer, event, .time_ns = to_ns - story->begin_ns, .duration_ns = to_ns - from_ns,
			          .unfinished = unfinished, .cpu = -1,
			          .provider = trace_writer_string(writer, event->provider),
			          .name = trace_writer_string(writer, event->name),
			          .subject = trace_writer_string(writer, *event->subject ? event->subject : NULL),
			          .fields = string_of(event->fields));
	}
	TRACE_ADD(writer, checkpoint, .time_ns = MAX(end_ns - story->begin_ns, 0));
	return trace_writer_finish(writer, err);
}

void story_cleanup(struct story *story)
{
	VEC_FOR(event, &story->events) {
		free(event->subject);
		free(event->fields);
	}
	VEC_FOR(fact, &story->facts)
		free(fact->value);
	vec_free(&story->events);
	vec_free(&story->facts);
}
