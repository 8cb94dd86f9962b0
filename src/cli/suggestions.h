// The values that completion offers, each from the list that the commands themselves check it against.
#pragma once

#include "cli/help.h"
#include "report/report.h"

enum {
	MOST_ARGUMENTS = 3
};

// A line that is being typed, and what it can go on with.
struct suggestions {
	const struct command *command; // or NULL
	struct help help;
	const char *arguments[MOST_ARGUMENTS]; // the first of the finished ones
	size_t argument_count;
	const char *rest; // the end of the unfinished word, which a suggestion replaces

	const char *kind; // as complete.h has it
	struct buffer lines;
};

void suggestions_cleanup(struct suggestions *all);

// Adds the word, if it starts with `rest`. `about` may be NULL.
void suggest_word(struct suggestions *all, const char *word, const char *about);

// The same for each word of a list, as help_next_word reads it.
void suggest_words(struct suggestions *all, const char *list, const char *end, const char *about);

// What the next argument can be; and an option's value.
void suggest_argument(struct suggestions *all);
void suggest_value(struct suggestions *all, const struct help_part *option);

// The report that the line names, or NULL.
const struct report *suggestions_report(const struct suggestions *all);
