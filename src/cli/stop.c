#include "cli/command.h"

static int run(const struct command *command, int argc, char **argv)
{
	(void)argc, (void)argv;
	return show_help(command);
}

const struct command stop_command = {
        .name = "stop", .summary = "UNBUILT", .help = "Usage: wholetrace stop\n", .run = run};
