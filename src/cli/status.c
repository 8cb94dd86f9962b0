#include "cli/command.h"

static int run(const struct command *command, int argc, char **argv)
{
	(void)argc, (void)argv;
	return show_help(command);
}

const struct command status_command = {
        .name = "status", .summary = "UNBUILT", .help = "Usage: wholetrace status\n", .run = run};
