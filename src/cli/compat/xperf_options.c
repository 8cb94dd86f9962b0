#include "cli/compat/xperf_options.h"

#include "base/parse.h"
#include "base/suggest.h"
#include "cli/compat/xperf_line.h"
#include "control/windows/flags.h"
#include "control/windows/providers.h"
#include "control/windows/wprp.h"

#define PERF_PREFIX "perf!"

// Below this, a CPU's buffer stays as the recorder chooses it, since copies of stacks need more room than events.
#define USUAL_CPU_BUFFER_BYTES (INT64_C(16) << 20)

// Those of Windows, for when only one of the two is given.
enum {
	USUAL_BUFFER_KB = 64,
	USUAL_MAX_BUFFERS = 320,
};

const struct perf_profile perf_profiles[] = {
        {"GeneralProfiles", "GeneralProfile"},
        {"PerfCoreProfiles", "GeneralProfile.light"},
        {"FileIOProfiles", "FileIO"},
        {"RegistryProfiles", "Registry"},
        {0},
};

bool xperf_is_buffering(const struct logger_settings *settings)
{
	return settings->mode == LOGGER_BUFFERING ||
	       (title_is_profile(settings->title) && strcasestr(settings->title, ".InBuffer"));
}

static bool find_perf_profile(const char *typed, const char **wpr_name_out, struct error *err)
{
	SCOPED(mem) char *name = mem_printf("%.*s", (int)strcspn(typed, "."), typed);
	SCOPED(vec) VEC(const char *) names = {0};
	for (const struct perf_profile *known = perf_profiles; known->name; known++) {
		*wpr_name_out = known->wpr_name;
		if (!strcasecmp(name, known->name))
			return true;
		vec_push(&names, known->name);
	}
	return fail_unknown(err, "profile", name, names.items, names.count);
}

static bool load_profile(const struct logger_settings *settings, struct profile *profile, struct error *err)
{
	const char *name = settings->title;
	SCOPED(wpr_loaded) struct wpr_loaded loaded = {0};
	if ((starts_with_any_case(name, PERF_PREFIX) && !find_perf_profile(name + strlen(PERF_PREFIX), &name, err)) ||
	    !wpr_load(name, !xperf_is_buffering(settings), &loaded, err))
		return false;
	*profile = EXCHANGE(loaded.profile, (struct profile){0});
	return true;
}

typedef bool list_handler(struct profile *profile, const char *list, struct error *err);

// For each time that an option was given.
static bool add_lists(const char *lines, list_handler *add, struct profile *profile, struct error *err)
{
	SCOPED(mem) char *copy = mem_strdup(lines);
	for (char *rest = *copy ? copy : NULL; rest;)
		if (!add(profile, strsep(&rest, "\n"), err))
			return false;
	return true;
}

// Without `standing` they are counted rather than sampled.
static bool add_counters(const char *list, const struct standing *standing, struct profile *profile, struct error *err)
{
	static const char separators[] = ",+ \n";
	SCOPED(mem) char *copy = mem_strdup(list);
	char *rest;
	for (char *name = strtok_r(copy, separators, &rest); name; name = strtok_r(NULL, separators, &rest))
		if (!providers_add_counter(profile, name, standing ? standing_period(standing, name) : 0, 0))
			return providers_find_counter(name, err);
	return true;
}

static bool add_events(const struct logger_settings *settings, const struct standing *standing, struct profile *profile,
                       struct error *err)
{
	bool is_kernel = !strcmp(settings->title, KERNEL_LOGGER);
	if (!title_is_profile(settings->title))
		profile->name = mem_strdup(settings->title);
	else if (!load_profile(settings, profile, err))
		return false;
	if (settings->heap)
		profile_words_add(&profile->sources, "heap", 0);
	if (!add_lists(settings->on, is_kernel ? flags_add_kernel : providers_add_list, profile, err) ||
	    !add_lists(settings->stackwalk, flags_add_stacks, profile, err) ||
	    !add_counters(settings->counters, NULL, profile, err) ||
	    !add_counters(settings->sampled_counters, standing, profile, err))
		return false;
	flags_finish(profile);
	return true;
}

static int64_t buffers_bytes(const struct logger_settings *settings)
{
	int64_t count = MAX(settings->min_buffers, settings->max_buffers);
	if (!count && !settings->buffer_kb)
		return 0;
	return (settings->buffer_kb ? settings->buffer_kb : USUAL_BUFFER_KB) * (count ? count : USUAL_MAX_BUFFERS)
	       << 10;
}

static void set_storage(const struct logger_settings *settings, struct record_options *options)
{
	int64_t total_bytes = buffers_bytes(settings);
	if (xperf_is_buffering(settings)) {
		options->ring_bytes = total_bytes ? MAX(total_bytes, LEAST_LIMIT_BYTES) : profiles_ring_bytes(options);
		return;
	}
	int64_t share_bytes = MIN(total_bytes / sysconf(_SC_NPROCESSORS_CONF), MOST_BUFFER_BYTES);
	for (int64_t bytes = USUAL_CPU_BUFFER_BYTES; bytes <= share_bytes; bytes *= 2)
		options->buffer_bytes = bytes;
	options->file_mode = settings->mode == LOGGER_CIRCULAR   ? FILE_CIRCULAR
	                     : settings->mode == LOGGER_NEW_FILE ? FILE_ROTATE
	                                                         : FILE_STOP;
	options->max_size_bytes = settings->max_file_mb             ? settings->max_file_mb << 20
	                          : options->file_mode == FILE_STOP ? LOGGER_UNLIMITED_BYTES
	                                                            : DEFAULT_MAX_SIZE_BYTES;
}

bool xperf_translate(const struct logger_settings *settings, const struct standing *standing,
                     struct record_options *options, struct error *err)
{
	if (!*settings->on && !settings->heap && !*settings->pids && !title_is_profile(settings->title))
		return fail_usage(err, "the session '%.100s' records nothing: add -on, as in '-on Base'",
		                  settings->title);
	vec_extend_to(&options->profiles, 1);
	if (!add_events(settings, standing, options->profiles.items, err) ||
	    (*settings->pids && strcmp(settings->pids, "0") != 0 &&
	     !record_options_set(options, "pid", settings->pids, err)))
		return false;
	set_storage(settings, options);
	return true;
}
