#include "cli/compat/standing.h"

#include <ctype.h>

#include "cli/command.h"
#include "control/registry.h"
#include "control/windows/providers.h"
#include "record/choice.h"
#include "record/meters/sensors.h"

#define MEMO_NAME "standing"

void standing_read(const struct client *client, struct standing *standing)
{
	if (!registry_read_memo(client->folder_fd, MEMO_NAME, standing, sizeof(*standing)))
		*standing = (struct standing){0};
}

bool standing_write(const struct client *client, const struct standing *standing, struct error *err)
{
	return registry_write_memo(client->folder_fd, MEMO_NAME, standing, sizeof(*standing), err);
}

static bool at_number(const struct words *words)
{
	return words_at_value(words) && !isalpha((unsigned char)*words->items[words->next]);
}

bool take_interval(struct words *words, struct interval_change *change, struct error *err)
{
	*change = (struct interval_change){.cached = words_take_keyword(words, "cached")};
	if (!at_number(words) && !words_take_keyword(words, "Timer"))
		change->counter = words_take_optional(words);
	if (change->counter && !providers_find_counter(change->counter, err))
		return false;
	if (at_number(words) &&
	    !words_take_number(words, change->counter ? 1 : SHORTEST_INTERVAL,
	                       change->counter ? UINT32_MAX : LONGEST_INTERVAL, &change->interval, err))
		return false;
	change->cached |= words_take_keyword(words, "cached");
	return true;
}

bool standing_set_interval(struct standing *standing, struct interval_change change, struct error *err)
{
	if (!change.counter) {
		standing->interval = change.interval;
		standing->cached = change.cached;
		return true;
	}
	for (struct counter_period *slot = standing->periods; slot < standing->periods + MOST_PERIODS; slot++) {
		if (*slot->counter && strcasecmp(slot->counter, change.counter) != 0)
			continue;
		SET_TEXT(slot->counter, change.counter);
		slot->period = change.interval;
		return true;
	}
	return fail(err, "at most %d counters can have an interval", MOST_PERIODS);
}

void say_interval_is_late(const struct client *client)
{
	SCOPED(vec) struct status_list list = {0};
	client_list(client, NULL, &list);
	VEC_FOR(status, &list)
		if (status->state == RECORDING_RUNNING && strstr(status->sources, "samples"))
			say("'%s' keeps its rate: the interval is for sessions that start from now on", status->name);
}

int64_t standing_period(const struct standing *standing, const char *counter)
{
	for (size_t i = 0; i < MOST_PERIODS; i++)
		if (standing->periods[i].period && !strcasecmp(standing->periods[i].counter, counter))
			return standing->periods[i].period;
	return USUAL_COUNTER_PERIOD;
}

bool standing_apply_interval(const struct standing *standing, struct record_options *options)
{
	bool samples = choice_wanted(options).sources & SOURCE_BIT(samples);
	if (samples && standing->interval)
		options->sample_hz = (LONGEST_INTERVAL + standing->interval / 2) / standing->interval;
	return samples;
}

static size_t length_without_exe(const char *name)
{
	const char *extension = strrchr(name, '.');
	return extension && !strcasecmp(extension, ".exe") ? (size_t)(extension - name) : strlen(name);
}

// MOST_HEAP_TARGETS if it is not there.
static size_t find_target(const struct standing *standing, const char *target)
{
	size_t length = length_without_exe(target), i = 0;
	while (i < MOST_HEAP_TARGETS && (length_without_exe(standing->heap_targets[i]) != length ||
	                                 strncasecmp(standing->heap_targets[i], target, length) != 0))
		i++;
	return i;
}

bool standing_has_heap_target(const struct standing *standing, const char *target)
{
	return length_without_exe(target) && find_target(standing, target) < MOST_HEAP_TARGETS;
}

bool standing_set_heap_target(struct standing *standing, const char *target, bool enabled, struct error *err)
{
	if (standing_has_heap_target(standing, target) == enabled)
		return true;
	size_t slot = find_target(standing, enabled ? "" : target);
	if (slot == MOST_HEAP_TARGETS)
		return fail(err, "at most %d programs and processes can be chosen for heap tracing", MOST_HEAP_TARGETS);
	SET_TEXT(standing->heap_targets[slot], enabled ? target : "");
	return true;
}

void standing_add_heap_pids(const struct standing *standing, struct record_options *options)
{
	SCOPED(paths) glob_t processes = sensor_paths("/proc/[0-9]*");
	for (size_t i = 0; i < processes.gl_pathc; i++) {
		const char *pid = basename(processes.gl_pathv[i]);
		SCOPED(mem) char *link = mem_printf("/proc/%s/exe", pid);
		char program[PATH_MAX] = "";
		if (readlink(link, program, sizeof(program) - 1) > 0 &&
		    (standing_has_heap_target(standing, pid) || standing_has_heap_target(standing, basename(program))))
			vec_push(&options->pids, (pid_t)strtol(pid, NULL, 10));
	}
}
