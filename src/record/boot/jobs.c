// The units that start and stop around a shutdown or a sleep. systemd forgets a unit that has stopped, and is itself
// gone at the end of a shutdown, so these come from the journal.
#include "base/units.h"
#include "record/boot/properties.h"
#include "record/boot/story.h"
#include "record/event_fields.h"
#include "trace/transitions.h"

#define LEAD_NS NS_PER_S

// A job has one entry when it begins, unless it takes no time, and one with its result.
void story_read_jobs(struct story *story, char *journal, int64_t boot_wall_ns)
{
	SCOPED(idmap) struct idmap begun = {0};
	for (struct properties entry; properties_next(&journal, &entry);) {
		const char *type = properties_text(&entry, "JOB_TYPE"), *result = properties_text(&entry, "JOB_RESULT");
		int64_t job = properties_number(&entry, "JOB_ID", UINT32_MAX);
		int64_t time_ns =
		        properties_number(&entry, "_SOURCE_REALTIME_TIMESTAMP", INT64_C(1) << 52) * NS_PER_US -
		        boot_wall_ns;
		const char *name = !strcmp(type, "stop") ? "stop" : !strcmp(type, "start") ? "start" : NULL;
		if (!job || !name || time_ns <= 0)
			continue;
		uint32_t *number = idmap_slot(&begun, job);
		if (!*number) {
			story_add(story, BOOT_PROVIDER, name, properties_text(&entry, "UNIT"), time_ns, 0, NULL);
			*number = story->events.count;
		}
		if (!*result)
			continue;
		struct story_event *event = &story->events.items[*number - 1];
		SCOPED(buffer) struct buffer fields = {0};
		fields_add_text(&fields, "result", result);
		fields_finish(&fields);
		free(event->fields);
		event->fields = MOVE(fields.items);
		event->end_ns = MAX(time_ns, event->start_ns);
	}
}

static const struct story_event *last_job(const struct story *story, const char *name, const char *unit)
{
	for (const struct story_event *event = story->events.items + story->events.count;
	     event != story->events.items;) {
		event--;
		if (!strcmp(event->name, name) && !strcmp(event->subject, unit))
			return event;
	}
	return NULL;
}

static int64_t time_of(const struct story *story, const char *name, const char *unit)
{
	const struct story_event *job = last_job(story, name, unit);
	return job ? job->start_ns : -1;
}

// Many units stop at once when a shutdown begins, and the main target is among the first.
bool story_find_shutdown(struct story *story, int64_t end_ns)
{
	const struct story_event *first = story->events.count ? last_job(story, "stop", "multi-user.target") : NULL;
	if (!first)
		return false;
	while (first != story->events.items && !strcmp(first[-1].name, "stop") &&
	       first->start_ns - first[-1].start_ns < LEAD_NS)
		first--;
	story->begin_ns = MAX(story->begin_ns, first->start_ns - LEAD_NS);
	const struct story_phase phases[] = {
	        {"services", first->start_ns},
	        {"sysinit", time_of(story, "stop", "sysinit.target")},
	        {"unmount", time_of(story, "stop", "local-fs.target")},
	        {"final", time_of(story, "start", "shutdown.target")},
	};
	story_add_phases(story, phases, COUNT_OF(phases), end_ns);
	return true;
}

// The units that come before sleep.target, and the hooks of systemd-sleep, run before anything is frozen.
void story_find_sleep(struct story *story)
{
	const struct story_event *target = story->events.count ? last_job(story, "start", "sleep.target") : NULL;
	if (!target)
		return;
	int64_t first_ns = target->start_ns;
	VEC_FOR(job, &story->events)
		if (job->end_ns > target->start_ns - LEAD_NS)
			first_ns = MIN(first_ns, job->start_ns);
	story->begin_ns = MIN(story->begin_ns, first_ns - LEAD_NS);
}
