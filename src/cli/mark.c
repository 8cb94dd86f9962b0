#include "cli/command.h"

static int run(const struct command *command, int argc, char **argv)
{
	(void)argc, (void)argv;
	return show_help(command);
}

const struct command mark_command = {
        .name = "mark", .summary = "UNBUILT", .help = "Usage: wholetrace mark\n", .run = run};
