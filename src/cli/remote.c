#include "cli/remote.h"

#include <getopt.h>
#include <signal.h>

#include "cli/progress.h"

static void say_sentence(void *context, const char *sentence)
{
	(void)context;
	say("%s", sentence);
}

bool remote_open(struct client *client, struct error *err)
{
	*client = (struct client){.notify = say_sentence};
	return client_open(client, err);
}

void say_outcome(const struct recording_status *trace, bool quiet)
{
	if (trace->state == RECORDING_CRASHED) {
		say("the recording '%s' was killed or crashed; what it recorded is in %s", trace->name, trace->file);
		return;
	}
	if (trace->state == RECORDING_ENDED && *trace->remark)
		say("the recording '%s' had ended: %s", trace->name, trace->remark);
	say_saved(trace->file, trace, quiet);
}

bool remote_mark(const char *text, struct error *err)
{
	SCOPED(client) struct client client;
	size_t count;
	return remote_open(&client, err) && client_mark(&client, text, &count, err) &&
	       (count || fail(err, "no recording is running, so the note went nowhere"));
}

int remote_get_trace(const struct command *command, trace_getter *get, int argc, char **argv)
{
	static const struct option options[] = {
	        {"output", required_argument, NULL, 'o'},
	        {"message", required_argument, NULL, 'm'},
	        {"quiet", no_argument, NULL, 'q'},
	        {"help", no_argument, NULL, 'h'},
	        {0},
	};
	const char *name, *path = NULL, *note = NULL;
	bool quiet = false;
	struct error err;
	for (int key; (key = next_option(argc, argv, ":o:m:qh", options, &err)) != -1;) {
		if (key == '?' || key == 'h')
			return key == 'h' ? show_help(command) : say_error(&err);
		path = key == 'o' ? optarg : path;
		note = key == 'm' ? optarg : note;
		quiet |= key == 'q';
	}
	if (!parse_lone_argument(argc, argv, &name, &err) || !check_output_option(path, &err))
		return say_error(&err);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	SCOPED(client) struct client client;
	struct recording_status trace;
	if (!remote_open(&client, &err) || !get(&client, name, path, note, &trace, &err))
		return say_error(&err);
	say_outcome(&trace, quiet);
	return EXIT_DONE;
}
