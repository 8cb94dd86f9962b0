// Makes text from a trace harmless wherever it goes, and measures and cuts it for a terminal. Any thread may call.
//
// Whatever goes in, valid UTF-8 comes out. A byte that is not UTF-8 becomes `\xNN`; so does a character that would
// steer a terminal or reorder what is around it, unless the syntax has an escape of its own for it.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/strings.h"

enum syntax {
	SYNTAX_TERMINAL, // one line
	SYNTAX_CSV,      // inside a quoted cell
	SYNTAX_JSON,     // inside a string
	SYNTAX_XML,      // as for a terminal, inside an element or attribute
};

// Which part of a long text to leave out.
enum cut {
	CUT_END,
	CUT_MIDDLE,
	CUT_START
};

// NULL stays NULL.
static inline struct string string_of(const char *text)
{
	return (struct string){text, text ? strlen(text) : 0};
}

// Valid until the buffer changes.
static inline struct string string_in(struct buffer *buffer)
{
	return (struct string){buffer_text(buffer), buffer->count};
}

// Appends the text without any quotes around it.
void text_escape(struct buffer *out, struct string text, enum syntax syntax);

// Appends a whole value: a JSON string, a CSV cell that no spreadsheet takes for a formula, or just the escaped text.
void text_add_value(struct buffer *out, struct string text, enum syntax syntax);

// Whether a spreadsheet would evaluate a cell that starts so; an apostrophe before it prevents that.
bool text_is_formula(struct string text);

// The terminal columns that escaped text takes.
size_t text_width(struct string escaped);

// Appends escaped text, cut with an ellipsis if it is wider than `width`. Returns the columns used.
size_t text_add_fitted(struct buffer *out, struct string escaped, size_t width, enum cut cut);

void text_add_spaces(struct buffer *out, size_t count);
