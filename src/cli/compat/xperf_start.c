#include "cli/compat/xperf_start.h"

#include <fcntl.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/compat/xperf_options.h"
#include "control/outfile.h"
#include "record/launch.h"
#include "record/setup.h"

struct begun {
	struct logger logger;
	struct name_list arguments; // ends with NULL, if there are any
	struct launch launch;
	bool started, waits;
};

static bool is_kernel(const char *title)
{
	return !strcmp(title, KERNEL_LOGGER);
}

struct recording_name xperf_logger_name(const char *title)
{
	return logger_name(XPERF_OWNER, !strcasecmp(title, KERNEL_LOGGER) ? NULL : title);
}

const char *xperf_usual_file(const char *title)
{
	return is_kernel(title) ? "kernel.etl" : "user.etl";
}

bool xperf_check_start(const struct step *step, struct error *err)
{
	SCOPED(record_options) struct record_options options = {0};
	if (step->kind == STEP_UPDATE)
		return !step->command || fail_usage(err, "-PidNewProcess belongs to -start, not to -update");
	if (step->waits && !step->command)
		return fail_usage(err, "-WaitForNewProcess needs -PidNewProcess");
	if (!xperf_translate(&step->settings, &(struct standing){0}, &options, err))
		return false;
	say_unsupported(options.profiles.items);
	return setup_check_options(&options, err);
}

// As Windows does: at spaces outside double quotes, and a program in the working folder needs no "./".
static void split_command(const char *command, struct name_list *arguments)
{
	while (*(command += strspn(command, " \t"))) {
		struct buffer word = {0};
		for (bool quoted = false; *command && (quoted || !strchr(" \t", *command)); command++) {
			bool is_escaped = command[0] == '\\' && command[1] == '"';
			command += is_escaped;
			if (*command == '"' && !is_escaped)
				quoted = !quoted;
			else
				buffer_add_char(&word, *command);
		}
		vec_push(arguments, buffer_text(&word));
	}
	if (!arguments->count)
		vec_push(arguments, mem_strdup(""));
	char **program = arguments->items;
	SCOPED(mem) char *here = mem_printf("./%s", *program);
	SCOPED(fd) int fd = strchr(*program, '/') || access(here, X_OK) ? -1 : file_open_regular(AT_FDCWD, here);
	if (fd >= 0)
		free(EXCHANGE(*program, mem_strdup(here)));
	vec_push(arguments, NULL);
}

static bool path_is_taken(const struct client *client, const char *path)
{
	SCOPED(vec) struct loggers others = {0};
	loggers_list(client, XPERF_OWNER, false, &others);
	loggers_list(client, XPERF_OWNER, true, &others);
	VEC_FOR(other, &others)
		if (!strcmp(other->path, path) || !strcmp(other->replaces, path))
			return true;
	return false;
}

// Windows wants a %d in the name of files that rotate; ours are numbered anyway.
static void choose_path(const struct client *client, struct logger *logger)
{
	struct logger_settings *settings = &logger->settings;
	char *number = settings->mode == LOGGER_NEW_FILE ? strstr(settings->file, "%d") : NULL;
	if (number)
		memmove(number, number + 2, strlen(number + 2) + 1);
	if (!*settings->file && xperf_is_buffering(settings))
		return;
	logger->path_is_ours = !*settings->file && settings->mode != LOGGER_APPEND;
	SCOPED(mem)
	char *path = outfile_whole_path(*settings->file ? settings->file : xperf_usual_file(settings->title));
	if (!*settings->file && !is_kernel(settings->title) && path_is_taken(client, path)) {
		SCOPED(mem) char *own = mem_printf("%s.etl", logger->name);
		free(EXCHANGE(path, outfile_whole_path(own)));
	}
	// An older trace of the usual name is not lost to a session that only passes through it on its way to -d.
	if (logger->path_is_ours && settings->mode != LOGGER_NEW_FILE && !access(path, F_OK)) {
		SET_TEXT(logger->replaces, path);
		free(EXCHANGE(path, outfile_unused_path(path, "-", &(unsigned){2})));
	}
	SET_TEXT(logger->path, path);
}

#define OVERLAY_TEXT(member) (*changes->member ? SET_TEXT(settings->member, changes->member) : (void)0)
#define OVERLAY(member) (settings->member = changes->member ? changes->member : settings->member)

static void overlay(struct logger_settings *settings, const struct logger_settings *changes)
{
	OVERLAY_TEXT(on);
	OVERLAY_TEXT(stackwalk);
	OVERLAY_TEXT(counters);
	OVERLAY_TEXT(sampled_counters);
	OVERLAY_TEXT(pids);
	OVERLAY_TEXT(file);
	OVERLAY(buffer_kb);
	OVERLAY(min_buffers);
	OVERLAY(max_buffers);
	OVERLAY(max_file_mb);
	OVERLAY(mode);
	OVERLAY(heap);
}

// A recorder's probes are fixed, so the session ends, and a new one appends to its file.
static bool stop_for_update(const struct client *client, struct logger *logger, struct error *err)
{
	struct logger old;
	struct step changed = {STEP_START};
	struct logger_settings *settings = &changed.settings;
	if (!logger_find(client, logger->name, &old))
		return fail(err, "the session '%s' is not running", logger->settings.title);
	*settings = old.settings;
	SET_TEXT(settings->file, *old.appends_to ? old.appends_to : *old.replaces ? old.replaces : old.path);
	overlay(settings, &logger->settings);
	if (!*logger->settings.file && (settings->mode == LOGGER_CIRCULAR || settings->mode > LOGGER_APPEND))
		return fail(err, "only a sequential file can go on after -update: name a new one with -f");
	if (!*logger->settings.file)
		settings->mode = LOGGER_APPEND;
	if (!*old.path)
		return fail(err, "a session in memory cannot be updated: -flush it, stop it and start it again");
	if (!xperf_check_start(&changed, err) || !logger_stop(client, &old, err))
		return false;
	logger->settings = *settings;
	return true;
}

static bool choose_processes(const struct client *client, const struct step *step, const struct standing *standing,
                             struct begun *begun, struct record_options *options, struct error *err)
{
	bool heap = begun->logger.settings.heap;
	if (step->command) {
		split_command(step->command, &begun->arguments);
		if (!launch_prepare(begun->arguments.items, &client->invoker, &begun->launch, err) ||
		    (heap && !launch_trace_heap(&begun->launch, err)))
			return false;
		if (heap || options->pids.count)
			vec_push(&options->pids, begun->launch.pid);
	}
	if (!heap || options->pids.count)
		return true;
	standing_add_heap_pids(standing, options);
	return options->pids.count ||
	       fail(err, "the heap session has no process: give -Pids or -PidNewProcess, or run a program that "
	                 "'wpr -heaptracingconfig NAME enable' has chosen");
}

// What was stopped before this round of sessions is not for its -d.
static void forget_earlier(const struct client *client, const char *title)
{
	SCOPED(vec) struct loggers running = {0};
	loggers_list(client, XPERF_OWNER, false, &running);
	if (!running.count || is_kernel(title))
		loggers_forget_stopped(client, XPERF_OWNER);
}

static bool start_one(const struct client *client, const struct step *step, struct begun *begun, struct error *err)
{
	struct logger *logger = &begun->logger;
	struct standing standing;
	SCOPED(record_options) struct record_options options = {0};
	*logger = (struct logger){step->settings, .owner = XPERF_OWNER};
	SET_TEXT(logger->name, xperf_logger_name(step->settings.title).text);
	standing_read(client, &standing);
	if (step->kind == STEP_START)
		forget_earlier(client, step->settings.title);
	else if (!stop_for_update(client, logger, err))
		return false;
	choose_path(client, logger);
	if (!xperf_translate(&logger->settings, &standing, &options, err) ||
	    !choose_processes(client, step, &standing, begun, &options, err))
		return false;
	bool spends_interval = standing_apply_interval(&standing, &options) && !standing.cached;
	if (!logger_start(client, logger, &options, err))
		return false;
	begun->started = step->kind == STEP_START;
	begun->waits = step->waits;
	if (options.ring_bytes)
		say("'%s' is recording to a ring of %s", logger->settings.title, format_size(options.ring_bytes).text);
	else
		say("'%s' is recording to %s", logger->settings.title, logger->path);
	return !spends_interval || !EXCHANGE(standing.interval, 0) || standing_write(client, &standing, err);
}

bool xperf_start(const struct client *client, const struct step *steps, size_t count, struct error *err)
{
	SCOPED(mem) struct begun *all = mem_zarray(count, sizeof(*all));
	bool done = true;
	for (size_t i = 0; done && i < count; i++)
		done = start_one(client, &steps[i], &all[i], err);
	for (size_t i = 0; done && i < count; i++)
		done = !all[i].launch.pid || launch_release(&all[i].launch, err);
	// A program that is held has the earlier ones' descriptors, so the last goes first.
	for (struct begun *begun = all + count; begun-- > all;) {
		if (!done && begun->started && logger_cancel(client, &begun->logger, &(struct error){0}))
			say("'%s' is stopped again", begun->logger.settings.title);
		if (done && begun->waits)
			TEMP_FAILURE_RETRY(waitpid(begun->launch.pid, NULL, 0));
		launch_cleanup(&begun->launch);
		name_list_cleanup(&begun->arguments);
	}
	return done;
}
