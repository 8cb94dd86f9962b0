#include "cli/command.h"

static int run(const struct command *command, int argc, char **argv)
{
	(void)argc, (void)argv;
	return show_help(command);
}

const struct command save_command = {
        .name = "save", .summary = "UNBUILT", .help = "Usage: wholetrace save\n", .run = run};
