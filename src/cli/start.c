#include "cli/command.h"

static int run(const struct command *command, int argc, char **argv)
{
	(void)argc, (void)argv;
	return show_help(command);
}

const struct command start_command = {
        .name = "start", .summary = "UNBUILT", .help = "Usage: wholetrace start\n", .run = run};
