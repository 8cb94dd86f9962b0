// wholetrace cancel: ends a recording without saving it.
#include "cli/remote.h"

static int run(const struct command *command, int argc, char **argv)
{
	int status;
	const char *name;
	struct error err;
	if (!parse_no_options(command, argc, argv, &status))
		return status;
	if (!parse_lone_argument(argc, argv, &name, &err))
		return say_error(&err);
	SCOPED(client) struct client client;
	return remote_open(&client, &err) && client_cancel(&client, name, &err) ? EXIT_DONE : say_error(&err);
}

const struct command cancel_command = {
        .name = "cancel",
        .summary = "End a recording without saving it",
        .help = "Usage: sudo wholetrace cancel [NAME]\n\n"
                "Ends a recording that 'start' began, and drops its ring or the files that it was writing.\n"
                "What has been saved stays. A recorder that does not answer is killed.\n",
        .run = run,
};
