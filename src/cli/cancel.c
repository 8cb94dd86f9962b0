#include "cli/command.h"

static int run(const struct command *command, int argc, char **argv)
{
	(void)argc, (void)argv;
	return show_help(command);
}

const struct command cancel_command = {
        .name = "cancel", .summary = "UNBUILT", .help = "Usage: wholetrace cancel\n", .run = run};
