// wholetrace sources: what can be recorded.
#include <stdio.h>

#include "cli/command.h"
#include "record/session.h"
#include "record/setup.h"

static void describe(const struct source *source, const struct kernel_features *kernel)
{
	printf("%-12s %-8s %s\n", source->name, source->by_default ? "yes" : "no", source->about);
	if (source->argument)
		printf("%21s Written %s:%s\n", "", source->name, source->argument);
	struct error err;
	if (kernel && !source_check(source, kernel, &err))
		printf("%21s Not on this machine: %s\n", "", err.text);
}

static int run(const struct command *command, int argc, char **argv)
{
	if (argc > 1 && (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h")))
		return show_help(command);
	if (argc > 1) {
		say("sources takes no arguments");
		return EXIT_USAGE;
	}
	struct error err;
	SCOPED(kernel_features) struct kernel_features kernel = {0};
	bool knows_kernel = kernel_features_read(&kernel, &err);
	printf("%-12s %-8s %s\n", "source", "default", "records");
	for (int id = 0; id < SOURCE_COUNT; id++)
		if (sources[id]->about)
			describe(sources[id], knows_kernel ? &kernel : NULL);
	if (!knows_kernel || !setup_check_privileges(&err))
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
