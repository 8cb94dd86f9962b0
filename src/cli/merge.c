#include "cli/command.h"

static int run(const struct command *command, int argc, char **argv)
{
	(void)argc, (void)argv;
	return show_help(command);
}

const struct command merge_command = {
        .name = "merge", .summary = "UNBUILT", .help = "Usage: wholetrace merge\n", .run = run};
