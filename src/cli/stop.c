// wholetrace stop: ends a recording and saves it.
#include "cli/remote.h"

static int run(const struct command *command, int argc, char **argv)
{
	return remote_get_trace(command, client_stop, argc, argv);
}

const struct command stop_command = {
        .name = "stop",
        .summary = "End a recording and save it",
        .help = "Usage: sudo wholetrace stop [NAME] [OPTIONS]\n\n"
                "Ends a recording that 'start' began, and saves it. If it cannot be saved, nothing is\n"
                "dropped. It also collects the trace of one that has ended by itself, or crashed.\n\n"
                "  -o, --output FILE     Where to save (as 'start' was told, or DATE_TIME_NAME.wtr)\n" GET_TRACE_HELP,
        .run = run,
};
