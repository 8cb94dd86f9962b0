// Where a report goes: a buffer in front of a descriptor that the caller opened, and what that place can show.
// After a failed write everything is dropped, and `write_errno` tells long jobs to stop. One thread at a time.
#pragma once

#include "base/error.h"
#include "base/text.h"

enum format {
	FORMAT_TEXT,
	FORMAT_CSV,
	FORMAT_JSON,
	FORMAT_XML
};

// What a piece of text is, so that it has one colour everywhere.
enum ink {
	INK_PLAIN,
	INK_STRONG,
	INK_FAINT,
	INK_KERNEL,
	INK_HOT,
	INK_WARM,
	INK_COMMAND
};

#define WIDTH_UNLIMITED SIZE_MAX

struct output {
	int fd;
	enum format format;
	size_t width; // of a line of text, in columns
	bool colour;
	struct buffer pending;
	size_t column; // of the line so far, counting what output_text and output_printf added
	size_t margin; // where the lines of a paragraph start
	int write_errno;
	size_t line_count; // that output_end_line has ended
};

static inline enum syntax output_syntax(enum format format)
{
	static const enum syntax syntaxes[] = {SYNTAX_TERMINAL, SYNTAX_CSV, SYNTAX_JSON, SYNTAX_XML};
	return syntaxes[format];
}

// Around XML's rows, each of which is `<row NAME="VALUE" .../>`.
#define XML_DECLARATION "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
#define XML_ROWS_START XML_DECLARATION "<rows>\n"
#define XML_ROWS_END "</rows>\n"

// Adds any text to the line, escaped, and cut where the line is full.
void output_text(struct output *out, enum ink ink, struct string text);
void output_printf(struct output *out, enum ink ink, const char *format, ...) PRINTF_LIKE(3);

// Adds text that is already escaped, cut to `width` columns. Returns the columns used.
size_t output_fitted(struct output *out, enum ink ink, struct string escaped, size_t width, enum cut cut);

void output_spaces(struct output *out, size_t count);
void output_end_line(struct output *out);

// Finishes the line with a command to paste. One that is cut is of no use, so it may be of any length.
void output_command(struct output *out, struct string command);

// Finishes the line with this text, and breaks it at spaces into more lines if need be.
void output_paragraph(struct output *out, enum ink ink, const char *format, ...) PRINTF_LIKE(3);

// Writes what is pending if there is plenty of it. For callers that add to `pending` themselves.
void output_drain(struct output *out);

// Writes what is pending, and then these bytes.
void output_write(struct output *out, const void *bytes, size_t size);

// Writes what is pending. A reader that has gone away is no failure.
bool output_finish(struct output *out, struct error *err);

static inline void output_cleanup(struct output *out)
{
	buffer_cleanup(&out->pending);
}
