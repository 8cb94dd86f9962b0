// The command line of a Windows tool, as people type and paste it.
//
// Options start with -, -- or /, in any case. The dashes and curly quotes of a web page count as plain ones, so
// `–m “two words”` is an option and one value. A tool reads from left to right:
//
//	while (words_left(words)) {
//		const struct tool_option *option = words_take_option(words, options);
//		if (!option)
//			return words_fail_unknown(words, options, NULL, err);
//		if (option->key == KEY_FILE && !words_take_path(words, &path, err)) ...
//	}
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

// The key of an option with no meaning on Linux. Taking it gives the warning and passes over its values: one for each
// word of `values`, of which those in [brackets] may be missing, and a last one that ends in ... may repeat.
#define KEY_NO_MEANING (-1)

// A table of them ends with a NULL name.
struct tool_option {
	const char *name; // without its dash
	int key;
	const char *values; // for help, such as "T1 T2" or "[NAME]"; may be NULL
	const char *about;  // for help; for one with no meaning, why, or NULL
};

// All text that these functions give lasts until the cleanup.
struct words {
	const char **items; // without the tool's name
	size_t count, next;
	const char *tool;
	const struct tool_option *option; // the last one taken
	struct arena arena;
};

// argv[0] is the tool's name.
void words_init(struct words *words, int argc, char **argv);
void words_cleanup(struct words *words);

static inline bool words_left(const struct words *words)
{
	return words->next < words->count;
}

// Whether the next word is a value rather than an option or the end. /word is an option unless such a file exists.
bool words_at_value(const struct words *words);

// Whether any word is this option, wherever it stands.
bool words_have_option(const struct words *words, const char *name);

// Whether the line starts with -help, -h or -?.
bool words_ask_help(const struct words *words);

// Takes the next word if it is one of these options.
const struct tool_option *words_take_option(struct words *words, const struct tool_option *options);

// The usage error for a next word that nobody takes, with the nearest name in either table. `more` may be NULL.
bool words_fail_unknown(const struct words *words, const struct tool_option *options, const struct tool_option *more,
                        struct error *err);

// Takes the next word if it is a value, or returns NULL.
const char *words_take_optional(struct words *words);

// Takes the next word if it is this one, in any case.
bool words_take_keyword(struct words *words, const char *keyword);

// These take a value that must be there. Their errors are usage errors that name the last option.
bool words_take_value(struct words *words, const char **value_out, struct error *err);
bool words_take_path(struct words *words, const char **path_out, struct error *err);
// In decimal, or hex after 0x.
bool words_take_number(struct words *words, int64_t least, int64_t most, int64_t *number_out, struct error *err);
// One of `names`, in any case.
bool words_take_choice(struct words *words, const char *const *names, size_t count, size_t *index_out,
                       struct error *err);

// A path as Windows scripts write it. Backslashes become slashes, and one on a drive, such as C:\temp\a.etl, becomes
// its last name in the working folder, with a warning. A file that exists under the typed name is left alone.
const char *words_path(struct words *words, const char *typed);

// The warning that "WHAT has no meaning on Linux". `why` may be NULL.
void say_no_meaning(const char *what, const char *why);

struct profile;

// The same for the parts of a profile, in one line, if there are any.
void say_unsupported(const struct profile *profile);

// Appends a line of help for each option that has a meaning, and then names the others.
void tool_options_help(const struct tool_option *options, struct buffer *out);
