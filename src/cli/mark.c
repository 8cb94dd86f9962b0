// wholetrace mark: puts a note in every running recording.
#include <getopt.h>

#include "cli/remote.h"

static bool mark(const char *text, struct error *err)
{
	return *text ? remote_mark(text, err)
	             : fail_usage(err, "mark needs the text of the note: wholetrace mark 'the video froze'");
}

static int run(const struct command *command, int argc, char **argv)
{
	int status;
	if (!parse_no_options(command, argc, argv, &status))
		return status;
	SCOPED(buffer) struct buffer text = {0};
	for (int i = optind; i < argc; i++)
		buffer_printf(&text, "%s%s", i > optind ? " " : "", argv[i]);
	struct error err;
	return mark(buffer_text(&text), &err) ? EXIT_DONE : say_error(&err);
}

const struct command mark_command = {
        .name = "mark",
        .summary = "Put a note in every running recording",
        .help = "Usage: sudo wholetrace mark TEXT\n\n"
                "Puts a note, with the time, in every running recording: those of 'start', 'record' and\n"
                "'watch'. It shows in the viewer's timeline, and in the table 'marks'.\n",
        .run = run,
};
