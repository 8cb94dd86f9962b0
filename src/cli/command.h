// What the commands share. A command is a file that defines one `struct command`, and a line in commands.c.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum {
	EXIT_DONE = 0,
	EXIT_FAILED = 1,
	EXIT_USAGE = 2
};

struct command {
	const char *name;
	const char *summary;                  // one line, for the list of commands
	const char *help;                     // usage, options and examples, as help.h says
	void (*add_help)(struct buffer *out); // what follows that, or NULL
	// argv[0] is the command's name. Returns the exit status.
	int (*run)(const struct command *command, int argc, char **argv);
};

// Ends with NULL.
extern const struct command *const commands[];

// Whether it stands for a Windows tool, and so is also run through a link of its name.
bool command_is_tool(const struct command *command);

// Writes "wholetrace: " and a line to standard error, with control characters made harmless.
void say(const char *format, ...) PRINTF_LIKE(1);

// Says what went wrong and returns the exit status for it.
int say_error(const struct error *err);

// Prints the command's help and returns EXIT_DONE.
int show_help(const struct command *command);

// Prints help, with its lines broken to fit a terminal, and returns the exit status. It changes `text`.
int show_help_text(char *text);

struct option;

// getopt_long with our messages. Returns the option's value, -1 at the end, or '?' with `err` set. `short_options`
// must start with ":" or "+:".
int next_option(int argc, char **argv, const char *short_options, const struct option *options, struct error *err);
