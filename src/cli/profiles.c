#include "cli/command.h"

static int run(const struct command *command, int argc, char **argv)
{
	(void)argc, (void)argv;
	return show_help(command);
}

const struct command profiles_command = {
        .name = "profiles", .summary = "UNBUILT", .help = "Usage: wholetrace profiles\n", .run = run};
