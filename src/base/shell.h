// Writes arguments as a shell reads them.
#pragma once

#include "base/text.h"

// Appends one argument, in quotes if it needs them, and after a space unless it is the first.
void shell_add_word(struct buffer *line, struct string word);

// The same for people to read: an SQL condition, with its single quotes, gets double ones where those are safe.
void shell_add_phrase(struct buffer *line, struct string phrase);

// Appends text for a place whose quoting is not known, less all that a shell acts on and the dashes that start options.
void shell_add_inert(struct buffer *out, struct string text);
