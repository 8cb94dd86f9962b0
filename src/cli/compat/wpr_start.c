#include "cli/compat/wpr_start.h"

#include <libgen.h>
#include <sys/stat.h>

#include "cli/command.h"
#include "control/outfile.h"
#include "control/windows/wprp.h"
#include "record/choice.h"

#define WPR_TOOL "wpr"

static bool take_word(struct profile_words *words, const char *text)
{
	VEC_FOR(word, words) {
		if (strcmp(word->text, text) != 0)
			continue;
		free(word->text);
		*word = words->items[--words->count];
		return true;
	}
	return false;
}

static bool add_profile(const char *typed, bool to_file, struct wpr_plan *plan, struct error *err)
{
	SCOPED(wpr_loaded) struct wpr_loaded loaded = {0};
	struct profile *profile = &loaded.profile;
	if (!wpr_load(typed, to_file, &loaded, err))
		return false;
	say_unsupported(profile);
	buffer_printf(&plan->ids, "%s%s", plan->ids.count ? "\n" : "", loaded.id);
	if (take_word(&profile->sources, "heap")) {
		bool named = take_word(&profile->stacks, "heap");
		plan->heap = true;
		plan->heap_stacks |= !profile->light && (named || !profile->stacks.count);
		profile->light |= named && !profile->stacks.count;
	}
	VEC_FOR(pid, &loaded.heap_pids)
		if (!record_options_set(&plan->heap_processes, "pid", pid->text, err))
			return false;
	plan->machine.sample_hz = MAX(plan->machine.sample_hz, profile->sample_hz);
	plan->machine.buffer_bytes = MAX(plan->machine.buffer_bytes, profile->buffer_bytes);
	vec_push(&plan->machine.profiles, EXCHANGE(*profile, (struct profile){0}));
	return true;
}

bool wpr_plan_make(const struct wpr_line *line, struct wpr_plan *plan, struct error *err)
{
	VEC_FOR(typed, &line->values)
		if (!add_profile(*typed, line->to_file, plan, err))
			return false;
	return choice_check(&plan->machine, err);
}

void wpr_plan_cleanup(struct wpr_plan *plan)
{
	record_options_cleanup(&plan->machine);
	record_options_cleanup(&plan->heap_processes);
	buffer_cleanup(&plan->ids);
}

struct recording_name wpr_owner(const struct wpr_line *line)
{
	return logger_name(WPR_TOOL, line->instance);
}

// `folder` is NULL for a ring.
static bool start_logger(const struct client *client, const char *folder, struct logger *logger,
                         struct record_options *options, struct error *err)
{
	if (folder) {
		SCOPED(mem) char *path = outfile_dated_path(folder, logger->name);
		SET_TEXT(logger->path, path);
		options->max_size_bytes = LOGGER_UNLIMITED_BYTES;
	} else {
		logger->settings.mode = LOGGER_BUFFERING;
		options->ring_bytes = profiles_ring_bytes(options);
	}
	logger->path_is_ours = true;
	return logger_start(client, logger, options, err);
}

// `options` has the processes, and `first` is the instance's first logger.
static bool start_heaps(const struct client *client, const struct logger *first, bool stacks,
                        struct record_options *options, struct error *err)
{
	struct logger logger = {.settings.heap = true};
	SCOPED(buffer) struct buffer pids = {0};
	VEC_FOR(pid, &options->pids)
		buffer_printf(&pids, " %d ", *pid);
	SCOPED(mem) char *title = mem_printf("%s heap %d", first->settings.title, options->pids.items[0]);
	SCOPED(mem) char *path = mem_strdup(first->path);
	SET_TEXT(logger.settings.title, title);
	SET_TEXT(logger.settings.pids, buffer_text(&pids));
	SET_TEXT(logger.name, logger_name(WPR_TOOL, title).text);
	SET_TEXT(logger.owner, first->owner);
	return record_options_set(options, "sources", "heap", err) &&
	       record_options_set(options, "stacks", stacks ? "heap" : "none", err) &&
	       start_logger(client, *path ? dirname(path) : NULL, &logger, options, err);
}

static bool start_chosen_heaps(const struct client *client, const struct logger *first, const struct standing *standing,
                               struct wpr_plan *plan, struct error *err)
{
	struct record_options *options = &plan->heap_processes;
	if (!options->pids.count)
		standing_add_heap_pids(standing, options);
	if (options->pids.count)
		return start_heaps(client, first, plan->heap_stacks, options, err);
	say("no heap is followed yet: 'wpr -singlesnapshot heap PID' adds a process, and so does "
	    "'wpr -heaptracingconfig PROGRAM enable' if the program runs before -start");
	return true;
}

// The caller frees it.
static char *make_temp_folder(const struct client *client, const char *typed)
{
	const char *usual = getenv("TMPDIR");
	if (typed) {
		invoker_enter_files(&client->invoker);
		mkdir(typed, 0700);
		invoker_leave_files();
	}
	return outfile_whole_path(typed ? typed : usual && *usual ? usual : "/var/tmp");
}

bool wpr_start(const struct client *client, const struct wpr_line *line, struct wpr_plan *plan, struct error *err)
{
	struct logger logger = {0};
	struct standing standing;
	SCOPED(vec) struct loggers running = {0};
	SCOPED(vec) struct status_list statuses = {0};
	SCOPED(mem) char *title = mem_printf("WPR_initiated_%s", line->instance ? line->instance : "WprApp");
	SCOPED(mem) char *folder = line->to_file ? make_temp_folder(client, line->temp_folder) : NULL;
	SET_TEXT(logger.settings.title, title);
	SET_TEXT(logger.settings.on, buffer_text(&plan->ids));
	SET_TEXT(logger.name, wpr_owner(line).text);
	SET_TEXT(logger.owner, logger.name);
	client_list(client, logger.name, &statuses); // which clears it if it has crashed
	loggers_list(client, logger.owner, false, &running);
	if (running.count)
		return fail(err, "wpr is recording already: -stop or -cancel it, or give this one an -instancename");
	loggers_forget_stopped(client, logger.owner);
	standing_read(client, &standing);
	standing_apply_interval(&standing, &plan->machine);
	if (!start_logger(client, folder, &logger, &plan->machine, err))
		return false;
	if (!plan->heap || start_chosen_heaps(client, &logger, &standing, plan, err))
		return true;
	logger_cancel(client, &logger, &(struct error){0});
	return fail_while(err, "following the heap");
}

bool wpr_follow_heaps(const struct client *client, const struct wpr_line *line, const struct loggers *instance,
                      struct error *err)
{
	SCOPED(record_options) struct record_options options = {0};
	const struct logger *first = instance->items;
	VEC_FOR(logger, instance)
		first = logger->settings.heap ? first : logger;
	VEC_FOR(pid, &line->values) {
		SCOPED(mem) char *word = mem_printf(" %s ", *pid);
		bool is_followed = false;
		VEC_FOR(logger, instance)
			is_followed |= !!strstr(logger->settings.pids, word);
		if (!is_followed && !record_options_set(&options, "pid", *pid, err))
			return false;
	}
	if (!options.pids.count)
		return true;
	if (!start_heaps(client, first, true, &options, err))
		return false;
	say("the heap is followed from now on; what was allocated before is not known");
	return true;
}
