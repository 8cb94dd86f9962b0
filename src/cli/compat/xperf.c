// wholetrace xperf: the command line of xperf, as recordings of our own. xperf_process.c has what follows -i.
#include <getopt.h>
#include <signal.h>

#include "cli/boot.h"
#include "cli/compat/listings.h"
#include "cli/compat/xperf_options.h"
#include "cli/compat/xperf_process.h"
#include "cli/compat/xperf_start.h"
#include "cli/merge.h"
#include "cli/remote.h"
#include "control/outfile.h"

extern const struct command view_command;

struct run {
	const struct xperf_line *line;
	struct client client;
	struct output out;
	struct loggers stopping; // they wait for the line's -d, which can then move a file rather than merge it
	bool names_stops;
	int status;
};

static void run_cleanup(struct run *run)
{
	client_cleanup(&run->client);
	output_cleanup(&run->out);
	vec_free(&run->stopping);
}

static bool find_running(const struct run *run, const char *title, struct logger *logger_out, struct error *err)
{
	if (logger_find(&run->client, xperf_logger_name(title).text, logger_out))
		return true;
	const char *extension = strrchr(title, '.');
	return extension && !strcasecmp(extension, ".etl")
	               ? fail_usage(err, "'%.100s' stands where a session's name goes: to save it, write -d before it",
	                            title)
	               : fail(err, "the session '%.100s' is not running: 'xperf -loggers' lists those that are", title);
}

static bool collects_later(const struct run *run, const struct step *step)
{
	const struct step *end = run->line->items + run->line->count;
	while (step < end && (step->kind == STEP_STOP || step->kind == STEP_STOP_ALL))
		step++;
	return step < end && step->kind == STEP_COLLECT;
}

static bool stop_one(struct run *run, const struct step *step, struct logger *logger, struct error *err)
{
	VEC_FOR(listed, &run->stopping)
		if (!strcmp(listed->name, logger->name))
			return true;
	bool is_now = !collects_later(run, step);
	if (is_now && !logger_stop(&run->client, logger, err))
		return false;
	if (!is_now || logger->stopped)
		vec_push(&run->stopping, *logger);
	return true;
}

// As on Windows, one that is not running does not keep the others from being stopped and merged.
static bool stop(struct run *run, const struct step *step, struct error *err)
{
	struct logger logger;
	run->names_stops = true;
	if (find_running(run, step->settings.title, &logger, err))
		return stop_one(run, step, &logger, err);
	int status = say_error(err);
	// Scripts put a bare -stop before their own sessions, whether the kernel's runs or not.
	if (strcmp(step->settings.title, KERNEL_LOGGER) != 0 || run->line->count == 1)
		run->status = status;
	return true;
}

static bool stop_all(struct run *run, const struct step *step, struct error *err)
{
	SCOPED(vec) struct loggers running = {0};
	loggers_list(&run->client, XPERF_OWNER, false, &running);
	run->names_stops = true;
	VEC_FOR(logger, &running)
		if (!stop_one(run, step, logger, err))
			return false;
	return true;
}

static bool collect(struct run *run, const char *output, struct error *err)
{
	SCOPED(vec) struct loggers loggers = EXCHANGE(run->stopping, (struct loggers){0});
	struct logger kernel;
	if (!EXCHANGE(run->names_stops, false) || !loggers.count) {
		loggers_list(&run->client, XPERF_OWNER, true, &loggers);
		if (!run->status && logger_find(&run->client, xperf_logger_name(KERNEL_LOGGER).text, &kernel))
			vec_push(&loggers, kernel);
	}
	if (!loggers.count)
		return fail(err, "there is nothing to save in %s: 'xperf -on Base' begins a session", output);
	if (!loggers_collect(&run->client, &loggers, output, NULL, err))
		return false;
	WRITE_LINE(&run->out, "Merged Etl: %s", output);
	return true;
}

static bool merge(struct run *run, const struct step *step, struct error *err)
{
	size_t count = step->values.count;
	SCOPED(mem) const char **paths = mem_copy(step->values.items, count * sizeof(*paths));
	const char *output = MOVE(paths[count - 1]);
	if (!merge_traces(paths, output, false, err))
		return false;
	WRITE_LINE(&run->out, "Merged Etl: %s", output);
	return true;
}

// A session that has a file keeps it up to date by itself.
static bool flush(const struct run *run, const struct logger_settings *settings, struct error *err)
{
	struct logger logger;
	struct recording_status trace;
	if (!find_running(run, settings->title, &logger, err))
		return false;
	const char *path = *settings->file ? settings->file
	                   : *logger.path  ? logger.path
	                                   : xperf_usual_file(settings->title);
	if (!xperf_is_buffering(&logger.settings) && (path == logger.path || outfile_is_same(path, logger.path)))
		return true;
	if (!client_save(&run->client, logger.name, path, NULL, &trace, err))
		return false;
	say_outcome(&trace, false);
	return true;
}

static bool mark(const struct step *step, struct error *err)
{
	SCOPED(buffer) struct buffer text = {0};
	VEC_FOR(word, &step->values)
		buffer_printf(&text, "%s%s", text.count ? " " : "", *word);
	return remote_mark(buffer_text(&text), err);
}

static bool set_interval(const struct run *run, const struct step *step, struct error *err)
{
	struct standing standing;
	standing_read(&run->client, &standing);
	if (run->line->count == 1 && !step->interval.counter)
		say_interval_is_late(&run->client);
	return standing_set_interval(&standing, step->interval, err) && standing_write(&run->client, &standing, err);
}

static bool is_boot_off(const struct step *step)
{
	return !strcasecmp(step->settings.on, "off");
}

static bool arm_boot(struct run *run, const struct step *step, struct error *err)
{
	SCOPED(record_options) struct record_options options = {0};
	struct boot_plan plan = boot_plan_default();
	plan.until_stopped = true;
	SET_TEXT(plan.extension, "etl");
	if (!is_boot_off(step) && !xperf_translate(&step->settings, &(struct standing){0}, &options, err))
		return false;
	if (*step->settings.file)
		say_no_meaning("-f for a boot", "'wpr -boottrace -stopboot FILE' names the trace");
	run->status = is_boot_off(step) ? boot_cancel() : boot_begin(&plan, &options, BOOT_ARM_ONLY);
	return true;
}

static bool list_loggers(struct run *run, const struct step *step, struct error *err)
{
	SCOPED(vec) struct loggers running = {0};
	VEC_FOR(title, &step->values) {
		vec_extend_to(&running, running.count + 1);
		if (!find_running(run, *title, &running.items[running.count - 1], err))
			return false;
	}
	if (!running.count)
		loggers_list(&run->client, NULL, false, &running);
	size_t count = 0;
	VEC_FOR(logger, &running)
		count += list_logger(&run->client, logger, &run->out);
	if (!count)
		WRITE_LINE(&run->out, "No Selected Active Loggers");
	return true;
}

static bool list_profiles(struct run *run, const struct step *step, struct error *err)
{
	const char *typed = step->values.count ? step->values.items[0] : NULL;
	if (typed)
		return strchr(typed, '!') ? list_profile_details(typed, true, &run->out, err)
		                          : list_wpr_profiles(typed, &run->out, err);
	for (const struct perf_profile *known = perf_profiles; known->name; known++) {
		WRITE_LINE(&run->out, "perf!%s.InSequentialFile", known->name);
		WRITE_LINE(&run->out, "perf!%s.InBuffer", known->name);
	}
	return true;
}

static bool take_step(struct run *run, const struct step *step, struct error *err)
{
	struct logger logger;
	switch (step->kind) {
	case STEP_FLUSH:
		return flush(run, &step->settings, err);
	case STEP_BOOT:
		return arm_boot(run, step, err);
	case STEP_STOP:
		return stop(run, step, err);
	case STEP_STOP_ALL:
		return stop_all(run, step, err);
	case STEP_CANCEL:
		return find_running(run, step->settings.title, &logger, err) &&
		       logger_cancel(&run->client, &logger, err);
	case STEP_COLLECT:
		return collect(run, step->values.items[0], err);
	case STEP_MERGE:
		return merge(run, step, err);
	case STEP_MARK:
		return mark(step, err);
	case STEP_LOGGERS:
		return list_loggers(run, step, err);
	case STEP_PROVIDERS:
		return list_providers(step->values.items, step->values.count, &run->out, err);
	case STEP_PROFILES:
		return list_profiles(run, step, err);
	case STEP_INTERVAL:
		list_interval(&run->client, &run->out);
		return true;
	case STEP_COUNTERS:
		list_counters(&run->out);
		return true;
	default:
		return true;
	}
}

static bool starts(const struct step *step)
{
	return step->kind == STEP_START || step->kind == STEP_UPDATE;
}

static bool needs_root(const struct step *step)
{
	return step->kind != STEP_MERGE && step->kind != STEP_BOOT && step->kind < STEP_PROVIDERS;
}

// The whole line is checked first, and the interval counts wherever it stands.
static bool prepare(struct run *run, struct error *err)
{
	VEC_FOR(step, run->line)
		if ((starts(step) || (step->kind == STEP_BOOT && !is_boot_off(step))) && !xperf_check_start(step, err))
			return false;
	VEC_FOR(step, run->line)
		if ((needs_root(step) && run->client.folder_fd < 0 && !remote_open(&run->client, err)) ||
		    (step->kind == STEP_SET_INTERVAL && !set_interval(run, step, err)))
			return false;
	return true;
}

static bool take_steps(struct run *run, struct error *err)
{
	const struct step *end = run->line->items + run->line->count;
	for (const struct step *step = run->line->items; step < end;) {
		SCOPED(vec) VEC(struct step) together = {0};
		for (; step < end && (starts(step) || step->kind == STEP_SET_INTERVAL); step++)
			if (starts(step))
				vec_push(&together, *step);
		if (together.count && !xperf_start(&run->client, together.items, together.count, err))
			return false;
		// Only now, since programs that are started would inherit it.
		signal(SIGXFSZ, SIG_IGN);
		if (step < end && !take_step(run, step++, err))
			return false;
	}
	return true;
}

static int record(struct words *words)
{
	SCOPED(xperf_line) struct xperf_line line = {0};
	SCOPED(run) struct run run = {&line, {.folder_fd = -1}, {.fd = STDOUT_FILENO, .width = WIDTH_UNLIMITED}};
	struct error err;
	bool done = xperf_line_parse(words, &line, &err) && prepare(&run, &err) && take_steps(&run, &err);
	return output_finish(&run.out, done ? &err : &(struct error){0}) && done ? run.status : say_error(&err);
}

static int view(struct words *words)
{
	SCOPED(vec) VEC(const char *) arguments = {0};
	vec_push(&arguments, view_command.name);
	vec_push(&arguments, words_path(words, words->items[0]));
	for (size_t i = 1; i < words->count; i++)
		vec_push(&arguments, words->items[i]);
	vec_push(&arguments, NULL);
	return view_command.run(&view_command, (int)arguments.count - 1, (char **)arguments.items);
}

static int help(const struct command *command, const char *topic)
{
	SCOPED(buffer) struct buffer text = {0};
	if (topic)
		xperf_process_help(topic, &text);
	if (text.count) {
		fputs(buffer_text(&text), stdout);
		return EXIT_DONE;
	}
	if (!topic || strcasecmp(topic, "stackwalk") != 0)
		return show_help(command);
	SCOPED(output) struct output out = {.fd = STDOUT_FILENO, .width = WIDTH_UNLIMITED};
	struct error err;
	list_stack_flags(&out);
	return output_finish(&out, &err) ? EXIT_DONE : say_error(&err);
}

static int run(const struct command *command, int argc, char **argv)
{
	SCOPED(words) struct words words;
	words_init(&words, argc, argv);
	if (!words.count || words_ask_help(&words))
		return help(command, words.count > 1 ? words.items[1] : NULL);
	if (words_have_option(&words, "i"))
		return xperf_process(argc, argv);
	return words_at_value(&words) ? view(&words) : record(&words);
}

static void add_help(struct buffer *out)
{
	tool_options_help(xperf_options, out);
	buffer_add_text(out, "\n  sudo xperf -on Latency -stackwalk Profile\n"
	                     "  sudo xperf -d mytrace.etl\n"
	                     "  xperf mytrace.etl\n");
}

const struct command xperf_command = {
        .name = "xperf",
        .summary = "Take the command lines of Windows's xperf",
        .help = "Usage: sudo xperf OPTIONS           Record\n"
                "       xperf -i TRACE -a ACTION     Report; see 'xperf -help processing'\n"
                "       xperf TRACE                  Open the viewer\n\n"
                "'wholetrace xperf' is the same. Traces are in wholetrace's format, whatever their names.\n"
                "'xperf -providers K' lists the kernel flags, and 'xperf -help stackwalk' the stack flags.\n\n",
        .add_help = add_help,
        .run = run,
};
