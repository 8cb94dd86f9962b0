// wholetrace sources: what can be recorded.
#include <stdio.h>

#include "cli/command.h"
#include "record/session.h"
#include "record/setup.h"

static int run(const struct command *command, int argc, char **argv)
{
	if (argc > 1 && (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h")))
		return show_help(command);
	if (argc > 1) {
		say("sources takes no arguments");
		return EXIT_USAGE;
	}
	printf("%-10s %-8s %s\n", "source", "default", "records");
	for (const struct source *const *source = sources; *source; source++)
		printf("%-10s %-8s %s\n", (*source)->name, (*source)->by_default ? "yes" : "no", (*source)->about);
	struct error err;
	if (!setup_check_privileges(&err))
		say("%s", err.text);
	return EXIT_DONE;
}

const struct command sources_command = {
        .name = "sources",
        .summary = "List what can be recorded",
        .help = "Usage: wholetrace sources\n\n"
                "Lists the sources that 'record -e' takes. Processes, threads and modules are always recorded.\n",
        .run = run,
};
