// wholetrace wpr: the command line of wpr, as recordings of our own.
#include <signal.h>

#include "base/units.h"
#include "cli/boot.h"
#include "cli/compat/listings.h"
#include "cli/compat/wpr_start.h"
#include "cli/merge.h"
#include "cli/remote.h"

static bool fail_not_recording(const struct wpr_line *line, struct error *err)
{
	return fail(err, "WPR is not recording%s%s: 'wpr -start GeneralProfile' begins", line->instance ? " as " : "",
	            line->instance ? line->instance : "");
}

static bool stop(const struct client *client, const struct wpr_line *line, struct loggers *instance, struct output *out,
                 struct error *err)
{
	// Those of a -stop that failed.
	loggers_list(client, wpr_owner(line).text, true, instance);
	signal(SIGXFSZ, SIG_IGN);
	if (!instance->count)
		return fail_not_recording(line, err);
	if (!loggers_collect(client, instance, line->path, line->description, err))
		return false;
	WRITE_LINE(out, "The trace was successfully saved.");
	return true;
}

static bool cancel(const struct client *client, const struct loggers *instance, struct error *err)
{
	VEC_FOR(logger, instance)
		if (!logger_cancel(client, logger, err))
			return false;
	return true;
}

static void write_profiles(const struct logger *logger, struct output *out)
{
	SCOPED(mem) char *ids = mem_strdup(logger->settings.on);
	for (char *rest = *ids ? ids : NULL; rest;)
		WRITE_LINE(out, "%-24s: %s", "Profile", strsep(&rest, "\n"));
}

static void write_status(const struct client *client, const struct wpr_line *line, const struct loggers *instance,
                         struct output *out)
{
	SCOPED(vec) struct status_list list = {0};
	VEC_FOR(logger, instance)
		client_list(client, logger->name, &list);
	if (!list.count) {
		WRITE_LINE(out, "WPR is not recording");
		return;
	}
	long long seconds = 0, lost = 0;
	VEC_FOR(status, &list) {
		seconds = MAX(seconds, status->age_ns / NS_PER_S);
		lost += status->lost_events;
	}
	WRITE_LINE(out, "WPR recording is in progress...");
	output_end_line(out);
	WRITE_LINE(out, "%-24s: %02lld:%02lld:%02lld", "Time since start", seconds / 3600, seconds / 60 % 60,
	           seconds % 60);
	WRITE_LINE(out, "%-24s: %lld", "Dropped event", lost);
	WRITE_LINE(out, "%-24s: %s", "Logging mode", list.items->mode == MODE_RING ? "Memory" : "File");
	if (list.items->state == RECORDING_ENDED)
		WRITE_LINE(out, "%-24s: %s; -stop saves the trace", "Ended", list.items->remark);
	VEC_FOR(logger, instance)
		if (line->shows_profiles)
			write_profiles(logger, out);
	output_end_line(out);
	VEC_FOR(logger, instance)
		if (line->shows_collectors)
			list_logger(client, logger, out);
}

static bool set_interval(const struct client *client, const struct wpr_line *line, struct error *err)
{
	struct standing standing;
	struct interval_change change = line->interval;
	change.cached = line->verb == WPR_SET_INTERVAL;
	standing_read(client, &standing);
	if (!change.counter)
		say_interval_is_late(client);
	return standing_set_interval(&standing, change, err) && standing_write(client, &standing, err);
}

static bool configure_heap(const struct client *client, const struct wpr_line *line, struct output *out,
                           struct error *err)
{
	struct standing standing;
	standing_read(client, &standing);
	VEC_FOR(target, &line->values) {
		if (line->enables != line->disables &&
		    !standing_set_heap_target(&standing, *target, line->enables, err))
			return false;
		WRITE_LINE(out, "Heap %s is %s for %s", line->verb == WPR_HEAP_CONFIG ? "tracing" : "snapshot",
		           standing_has_heap_target(&standing, *target) ? "enabled" : "disabled", *target);
	}
	return standing_write(client, &standing, err);
}

// Every allocation is recorded, so a snapshot is only a moment to look at.
static bool snapshot(const struct client *client, const struct wpr_line *line, const struct loggers *instance,
                     struct error *err)
{
	SCOPED(buffer) struct buffer text = {0};
	buffer_add_text(&text, "heap snapshot");
	VEC_FOR(pid, &line->values)
		buffer_printf(&text, " %s", *pid);
	return wpr_follow_heaps(client, line, instance, err) &&
	       (line->verb != WPR_SNAPSHOT || remote_mark(buffer_text(&text), err));
}

static bool act_on_recordings(const struct wpr_line *line, struct wpr_plan *plan, struct output *out, struct error *err)
{
	SCOPED(client) struct client client;
	SCOPED(vec) struct loggers instance = {0};
	if (!remote_open(&client, err))
		return false;
	loggers_list(&client, wpr_owner(line).text, false, &instance);
	switch (line->verb) {
	case WPR_START:
		return wpr_start(&client, line, plan, err);
	case WPR_STOP:
		return stop(&client, line, &instance, out, err);
	case WPR_STATUS:
		write_status(&client, line, &instance, out);
		return true;
	case WPR_MARK:
		return remote_mark(line->description, err);
	case WPR_SET_INTERVAL:
	case WPR_RESET_INTERVAL:
		return set_interval(&client, line, err);
	case WPR_INTERVAL:
		list_interval(&client, out);
		return true;
	case WPR_HEAP_CONFIG:
	case WPR_SNAPSHOT_CONFIG:
		return configure_heap(&client, line, out, err);
	default:
		return !instance.count            ? fail_not_recording(line, err)
		       : line->verb == WPR_CANCEL ? cancel(&client, &instance, err)
		                                  : line->verb == WPR_FLUSH || snapshot(&client, line, &instance, err);
	}
}

static bool act(struct wpr_line *line, struct wpr_plan *plan, struct output *out, struct error *err)
{
	switch (line->verb) {
	case WPR_NONE:
		return true;
	case WPR_MERGE:
		line->path = MOVE(line->values.items[line->values.count - 1]);
		return merge_traces(line->values.items, line->path, false, err);
	case WPR_PROFILES:
		return list_wpr_profiles(line->path, out, err);
	case WPR_DETAILS:
		return list_profile_details(line->values.items[0], line->to_file, out, err);
	case WPR_PROVIDERS:
		return list_providers(NULL, 0, out, err);
	case WPR_COUNTERS:
		list_counters(out);
		return true;
	default:
		return act_on_recordings(line, plan, out, err);
	}
}

static int arm(const struct wpr_line *line, const struct wpr_plan *recorded)
{
	static const enum boot_scenario scenarios[] = {
	        [ONOFF_BOOT] = BOOT_SCENARIO_BOOT,         [ONOFF_FAST_STARTUP] = BOOT_SCENARIO_BOOT,
	        [ONOFF_SHUTDOWN] = BOOT_SCENARIO_SHUTDOWN, [ONOFF_REBOOT_CYCLE] = BOOT_SCENARIO_CYCLE,
	        [ONOFF_STANDBY] = BOOT_SCENARIO_SUSPEND,   [ONOFF_HIBERNATE] = BOOT_SCENARIO_HIBERNATE,
	        [ONOFF_NONE] = BOOT_SCENARIO_BOOT,
	};
	struct boot_plan plan = boot_plan_default();
	plan.scenario = scenarios[line->scenario];
	plan.until_stopped = line->verb == WPR_ADD_BOOT;
	plan.runs = line->iterations ? line->iterations : plan.runs;
	SET_TEXT(plan.extension, "etl");
	if (line->results_folder)
		SET_TEXT(plan.folder, line->results_folder);
	if (line->description)
		SET_TEXT(plan.note, line->description);
	if (line->scenario == ONOFF_FAST_STARTUP)
		say("Linux has no fast startup, so a boot is recorded");
	if (line->temp_folder)
		say_no_meaning("-recordtempto for a boot", "the trace waits on the system's own disk");
	if (recorded->heap)
		say_no_meaning("a heap profile for a boot", "it follows processes that are running");
	return boot_begin(&plan, &recorded->machine, plan.until_stopped ? BOOT_ARM_ONLY : BOOT_ASK);
}

static int run(const struct command *command, int argc, char **argv)
{
	SCOPED(words) struct words words;
	SCOPED(wpr_line) struct wpr_line line = {0};
	SCOPED(wpr_plan) struct wpr_plan plan = {0};
	SCOPED(output) struct output out = {.fd = STDOUT_FILENO, .width = WIDTH_UNLIMITED};
	struct error err;
	words_init(&words, argc, argv);
	if (!words.count || words_ask_help(&words))
		return show_help(command);
	if (!wpr_line_parse(&words, &line, &err) ||
	    ((line.verb == WPR_START || line.verb == WPR_ADD_BOOT) && !wpr_plan_make(&line, &plan, &err)))
		return say_error(&err);
	if (line.verb == WPR_ADD_BOOT || line.scenario != ONOFF_NONE)
		return arm(&line, &plan);
	if (line.verb > WPR_ADD_BOOT)
		return line.verb == WPR_STOP_BOOT ? boot_end(line.path, line.description) : boot_cancel();
	return act(&line, &plan, &out, &err) && output_finish(&out, &err) ? EXIT_DONE : say_error(&err);
}

static void add_help(struct buffer *out)
{
	tool_options_help(wpr_options, out);
	buffer_add_text(out, "\n  sudo wpr -start CPU -start DiskIO.light -filemode\n"
	                     "  sudo wpr -stop slow.etl \"the build is slow\"\n");
}

const struct command wpr_command = {
        .name = "wpr",
        .summary = "Take the command lines of Windows's wpr, and its .wprp files",
        .help = "Usage: sudo wpr OPTIONS\n\n"
                "'wholetrace wpr' is the same. Traces are in wholetrace's format, whatever their names.\n\n",
        .add_help = add_help,
        .run = run,
};
