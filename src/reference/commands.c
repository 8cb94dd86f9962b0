#include "reference/markdown.h"
#include "reference/pages.h"
#include "reference/topics.h"

static const char introduction[] =
        "This is what `wholetrace COMMAND --help` and `man wholetrace-COMMAND` say. Data goes to standard output, and "
        "messages to standard error. The exit status is 0 when done, 1 after a failure and 2 for bad usage, except "
        "where a command says otherwise. See also [the sources and profiles](sources.md), and [the tables](tables.md).";

static void add_command(struct buffer *page, const struct command *command)
{
	SCOPED(help) struct help help = {0}, processing = {0};
	help_read_command(&help, command);
	buffer_printf(page, "\n## %s\n", command->name);
	markdown_add_help(page, &help);
	if (strcmp(command->name, "xperf") != 0)
		return;
	topic_of_processing(&processing);
	buffer_add_text(page, "\n### Processing\n");
	markdown_add_help(page, &processing);
}

void page_of_commands(struct buffer *page)
{
	markdown_begin(page, "Commands", "the help in src/cli");
	markdown_add_paragraph(page, introduction);
	buffer_add_text(page, "\n| Command | Job |\n|---|---|\n");
	for (const struct command *const *command = commands; *command; command++)
		buffer_printf(page, "| [`%s`](#%s) | %s |\n", (*command)->name, (*command)->name, (*command)->summary);
	for (const struct command *const *command = commands; *command; command++)
		add_command(page, *command);
}
