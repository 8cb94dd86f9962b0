// wholetrace save: writes out what a recording holds, while it goes on.
#include "cli/remote.h"

static int run(const struct command *command, int argc, char **argv)
{
	return remote_get_trace(command, client_save, argc, argv);
}

const struct command save_command = {
        .name = "save",
        .summary = "Write out what a recording holds, while it goes on",
        .help = "Usage: sudo wholetrace save [NAME] [OPTIONS]\n\n"
                "Writes out what a running recording holds. It goes on, and misses nothing meanwhile.\n\n"
                "  -o, --output FILE     Where to save (DATE_TIME_NAME.wtr)\n" GET_TRACE_HELP "\n"
                "  sudo wholetrace save -o stutter.wtr -m 'the video froze'\n",
        .run = run,
};
