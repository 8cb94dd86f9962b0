// wholetrace record: records in the foreground, until its command or process ends, time is up, or Ctrl-C.
#include "base/exhaustion.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/progress.h"
#include "cli/record_request.h"
#include "cli/status_line.h"
#include "record/recording.h"

enum {
	EXIT_RECORDER_FAILED = 125,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127
};

static bool show_progress(void *line, struct recording *recording, struct error *err)
{
	(void)err;
	if (recording->status.age_ns >= RECORDING_TICK_NS) {
		SCOPED(mem) char *text = describe_trace(&recording->status, recording->status.age_ns);
		status_line_show(line, text);
	}
	return true;
}

static void explain_slow_finish(void *line)
{
	(void)line;
	fputs("Reading debug information; Ctrl-C saves without it.\n", stderr);
}

static void announce(const struct record_options *options)
{
	fprintf(stderr, "Recording %s", describe_scope(options));
	if (options->duration_ns)
		fprintf(stderr, " for %s", format_duration(options->duration_ns).text);
	fputs("; Ctrl-C stops and saves.\n", stderr);
}

// Like `timeout`, ends a command that has outlasted its time. One that has outlasted the file goes on.
static int finish(const struct record_request *request, struct recording *recording, struct status_line *line)
{
	struct error err;
	bool saved = recording_run(recording, &err), timed_out = recording->end == ENDED_BY_TIME;
	status_line_cleanup(line);
	if (recording->end == ENDED_BY_SIZE || recording->end == ENDED_BY_DISK)
		say("recording stopped, since %s; --ring or --circular would keep the newest events instead",
		    recording_end_text(recording->end));
	saved = saved && recording_finish(recording, &err);
	if (saved)
		say_saved(recording->output.path, &recording->status, request->quiet);
	else
		say("%s", err.text);
	if (!saved && recording->output.written_path && !request->options.ring_bytes)
		say("what was recorded until then is in %s, and can be opened", recording->output.written_path);
	if (recording->status.parked)
		say("nothing is lost: 'sudo wholetrace stop %s -o FILE' saves the ring", recording->status.name);
	recording_withdraw(recording);
	int status = endings_wait_for_command(&recording->endings, timed_out);
	return !saved ? EXIT_RECORDER_FAILED : timed_out ? EXIT_DONE : status;
}

static void prepare_for_exhaustion(const struct recording *recording)
{
	const struct record_options *options = recording->plan.options;
	SCOPED(mem) char *advice = NULL;
	if (recording->output.written_path && !options->ring_bytes)
		advice = mem_printf("what was recorded until then is in %s%s", recording->output.written_path,
		                    options->file_mode == FILE_ROTATE ? " and the files beside it" : "");
	exhaustion_prepare(EXIT_RECORDER_FAILED, advice);
}

static int record(const struct record_request *request)
{
	struct status_line line = {0};
	struct recording_plan plan = {&request->options, "record", request->output ? request->output : "trace.wtr",
	                              request->arguments, .context = &line};
	if (!request->quiet) {
		plan.on_tick = show_progress;
		plan.on_slow_finish = explain_slow_finish;
	}
	SCOPED(recording) struct recording recording = {0};
	struct error err;
	int status = EXIT_RECORDER_FAILED;
	exhaustion_prepare(status, "a smaller --buffer takes less");
	if (recording_start(&recording, &plan, &err)) {
		prepare_for_exhaustion(&recording);
		if (!request->quiet) {
			say_left_out(&recording.status);
			announce(&request->options);
		}
		if (!plan.command || launch_release(&recording.endings.launch, &err))
			return finish(request, &recording, &line);
		status = err.os_code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	}
	say("%s", err.text);
	if (recording.invoker.elevated && err.os_code == EACCES)
		say("that was tried as the user who ran sudo; to stay root, put 'env -u SUDO_UID' before 'wholetrace'");
	else if (recording.invoker.elevated && status == EXIT_NOT_FOUND)
		say("sudo resets PATH, so the command may need its full path");
	return status;
}

static bool check(const struct record_request *request, struct error *err)
{
	if (request->options.only_command && !request->arguments)
		return fail_usage(err, "--only records a command's processes, so it needs one: add -- COMMAND");
	if (request->shortcut || request->folder)
		return fail_usage(err, "--shortcut and --folder are options of 'wholetrace start'");
	return recorder_check(&request->options, err);
}

static int run(const struct command *command, int argc, char **argv)
{
	SCOPED(record_request) struct record_request request = {0};
	struct error err;
	if (record_request_parse(argc, argv, true, &request, &err)) {
		if (request.help)
			return show_help(command);
		if (check(&request, &err))
			return record(&request);
	}
	// Not 1 or 2, which could be the command's own.
	say("%s", err.text);
	return EXIT_RECORDER_FAILED;
}

const struct command record_command = {
        .name = "record",
        .summary = "Record the machine, a command or a running process",
        .help = "Usage: sudo wholetrace record [OPTIONS] [-- COMMAND]\n\n"
                "Records the whole machine until the command ends, the time is up, or Ctrl-C.\n\n"
                "  -o, --output FILE     Where to save the trace (trace.wtr)\n"
                "  -d, --duration TIME   Stop after this long, such as 10s, and end the command\n"
                "      --only            Record only the command and what it starts\n"
                "      --ring SIZE       Hold the newest events in memory, and save those at the end\n" RECORD_OPTIONS_HELP
                "\nUnder sudo the command runs as you, and the file is yours. The exit status is the\n"
                "command's; 125 if recording failed, 126 if the command could not run, 127 if it\n"
                "was not found.\n\n"
                "  sudo wholetrace record -d 10s\n"
                "  sudo wholetrace record --only -p files -o build.wtr -- make -j8\n"
                "  sudo wholetrace record --pid $(pidof redis-server) -F 8000\n",
        .run = run,
};
