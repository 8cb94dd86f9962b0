// wholetrace start: begins a recording that outlives the command.
#include "base/units.h"
#include "cli/compat/loggers.h"
#include "cli/progress.h"
#include "cli/record_request.h"
#include "cli/remote.h"
#include "control/outfile.h"
#include "control/registry.h"
#include "record/detached.h"
#include "record/recorder.h"

static bool check(const struct record_request *request, const char *name, struct error *err)
{
	if (request->options.only_command || (request->arguments && request->arguments[1]))
		return fail_usage(err, "start takes one name and runs no command: use 'wholetrace record', or --pid");
	if (request->folder && !request->shortcut)
		return fail_usage(err,
		                  "--folder is where the shortcut saves: add --shortcut KEYS, or name a file with -o");
	return registry_check_name(name, err) && recorder_check(&request->options, err);
}

static void announce(const struct record_options *options, const struct recording_status *status)
{
	say_left_out(status);
	fprintf(stderr, "Recording %s as '%s'", describe_scope(options), status->name);
	if (status->mode == MODE_RING)
		fprintf(stderr, ", in a ring of %s", format_size(status->limit_bytes).text);
	else
		fprintf(stderr, ", to %s", status->output);
	if (options->duration_ns)
		fprintf(stderr, ", for %s", format_duration(options->duration_ns).text);
	SCOPED(mem)
	char *name = !strcmp(status->name, DEFAULT_RECORDING_NAME) ? mem_strdup("") : mem_printf(" %s", status->name);
	fprintf(stderr, ".\n'wholetrace save%s' writes out what it holds, and 'wholetrace stop%s' also ends it.\n",
	        name, name);
	if (*status->shortcut)
		fprintf(stderr, "%s saves it in %s.\n", status->shortcut, status->shortcut_folder);
}

static bool start(struct record_request *request, struct error *err)
{
	struct record_options *options = &request->options;
	struct detached_plan plan = {options, request->arguments ? *request->arguments : DEFAULT_RECORDING_NAME};
	struct shortcut_keys keys;
	if (!options->ring_bytes && !request->output && !options->max_size_bytes && options->file_mode == FILE_STOP)
		options->ring_bytes = profiles_ring_bytes(options);
	if ((request->shortcut && !shortcut_parse(request->shortcut, &keys, err)) || !check(request, plan.name, err))
		return false;

	SCOPED(mem) char *dated = request->output || options->ring_bytes ? NULL : outfile_dated_path(NULL, plan.name);
	SCOPED(mem)
	char *output = request->output || dated ? outfile_whole_path(dated ? dated : request->output) : NULL;
	SCOPED(mem)
	char *folder = request->shortcut ? outfile_whole_path(request->folder ? request->folder : ".") : NULL;
	plan.output = output;
	plan.shortcut = request->shortcut ? &keys : NULL;
	plan.shortcut_folder = folder;

	SCOPED(client) struct client client;
	struct recording_status status;
	if (!remote_open(&client, err) || !client_free_name(&client, plan.name, err) ||
	    !detached_start(&plan, &status, err))
		return false;
	if (!request->quiet)
		announce(options, &status);
	return true;
}

static int run(const struct command *command, int argc, char **argv)
{
	SCOPED(record_request) struct record_request request = {0};
	struct error err;
	if (!record_request_parse(argc, argv, false, &request, &err))
		return say_error(&err);
	return request.help ? show_help(command) : start(&request, &err) ? EXIT_DONE : say_error(&err);
}

const struct command start_command = {
        .name = "start",
        .summary = "Begin a recording that goes on in the background",
        .help = "Usage: sudo wholetrace start [NAME] [OPTIONS]\n\n"
                "Records the whole machine in the background, until 'stop' or 'cancel'. By default it\n"
                "holds the newest events in memory, for 'save'. Several can run, under different names.\n\n"
                "      --ring SIZE       How much to hold in memory, compressed (64M)\n"
                "  -o, --output FILE     Record to this file instead; with --ring, save there at the end\n"
                "  -d, --duration TIME   End after this long; the trace then waits for 'stop'\n"
                "      --shortcut KEYS   Save whenever these keys are pressed, such as ctrl+alt+r\n"
                "      --folder FOLDER   Where the shortcut saves (here)\n" RECORD_OPTIONS_HELP "\n"
                "  sudo wholetrace start\n"
                "  sudo wholetrace save -o stutter.wtr -m 'the video froze'\n"
                "  sudo wholetrace start io -p disk.light --ring 256M\n",
        .run = run,
};
