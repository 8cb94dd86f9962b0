#include "cli/command.h"

static int run(const struct command *command, int argc, char **argv)
{
	(void)argc, (void)argv;
	return show_help(command);
}

const struct command watch_command = {
        .name = "watch", .summary = "UNBUILT", .help = "Usage: wholetrace watch\n", .run = run};
