// The text of --help, and its parts. The manual pages, docs/commands.md and the shells' completion are made from these,
// so a command's help is their one definition.
//
//	Usage: wholetrace tables FILE [TABLE]       a usage; more of them are indented to match
//	A line at the margin is text.               text; its lines are joined
//	  -o, --output FILE  Where to save          an item: a term, two spaces or more, and text
//	                     the trace              deeper lines go on with the item
//	  wholetrace tables trace.wtr               any other indented lines are an example
#pragma once

#include "cli/command.h"

enum help_kind {
	HELP_USAGE,
	HELP_TEXT,
	HELP_ITEM,
	HELP_EXAMPLE
};

struct help_part {
	enum help_kind kind;
	char *term;        // of a usage or an item; otherwise ""
	char *text;        // may be ""; a line feed is where a line must break
	const char *value; // the end of an option's term, after its names: "FILE", or "" if it takes none
};

// Zeroed, it is empty.
struct help {
	struct help_part *items;
	size_t count, capacity;
};

// These append text: for the program, and for one command.
void help_overview(struct buffer *out);
void help_of_command(const struct command *command, struct buffer *out);

// These append parts.
void help_read(struct help *help, const char *text);
void help_read_command(struct help *help, const struct command *command);

void help_cleanup(struct help *help);

static inline bool help_is_option(const struct help_part *part)
{
	return part->kind == HELP_ITEM && *part->term == '-';
}

// The option that has this name, with its dashes, or NULL. A name of several letters may be in any case.
const struct help_part *help_find_option(const struct help *help, const char *name);

// Takes the next word of a list such as "-o, --output" or "[a|b]" that ends at `end`, or is NULL. The caller frees it.
char *help_next_word(const char **at, const char *end);
