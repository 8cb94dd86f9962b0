// The lines of xperf's reports: fields that are aligned to the right and separated by ", ".
//
// Text that would not stay one harmless cell of a spreadsheet is quoted as in CSV, right after its comma. A number
// that is not known is -1.
#pragma once

#include "query/result.h"
#include "report/output.h"

#define PROCESS_HEADING "Process Name ( PID)"
#define UNKNOWN_NAME "***unknown***"

enum {
	PROCESS_WIDTH = 23
};

// Each adds a field to the line that `line` ends in, after a comma unless it is the first.
void field_add_text(struct buffer *line, struct string text, int width);
void field_add_integer(struct buffer *line, int64_t value, int width);
void field_add_process(struct buffer *line, struct string name, int64_t pid);
void field_add_function(struct buffer *line, struct string module, struct string function, int width);
void field_add_percent(struct buffer *line, int64_t part, int64_t whole, int width);

// The first again, with the comma whatever comes before.
void field_append_text(struct buffer *line, struct string text, int width);

// Appends text in the middle of a line of prose, where quotes would protect nothing. An apostrophe goes before each
// part that a spreadsheet could take for a formula.
void field_add_plain(struct buffer *line, struct string text);

static inline int64_t microseconds(int64_t ns)
{
	return ns == MISSING ? MISSING : ns / 1000;
}

enum field_shape {
	FIELD_PLAIN, // text, an address or a number; times and durations are in microseconds
	FIELD_HEX,
	FIELD_START,    // a time, or MIN
	FIELD_END,      // a time, or MAX
	FIELD_PROCESS,  // `column` is the name and `second` the pid
	FIELD_FUNCTION, // `column` is the module and `second` the function
	FIELD_PERCENT,  // of the table's whole, or else of the column's total
	FIELD_FIXED,    // `column` is the text itself
};

struct field {
	const char *heading;
	int width; // the heading's, if that is more
	const char *column;
	enum field_shape shape;
	const char *second;
};

// clang-format off
#define PROCESS_FIELD {PROCESS_HEADING, PROCESS_WIDTH, "process", FIELD_PROCESS, "pid"}
#define THREAD_FIELDS PROCESS_FIELD, {"ThreadID", 10, "tid"}
#define POINTER_FIELD(heading) {heading, 18, "0x0000000000000000", FIELD_FIXED}
// clang-format on

struct field_table {
	const struct field *fields; // the last is zeroed
	const struct result *result;
	int64_t whole;
};

void fields_write_headings(const struct field *fields, struct output *out);
void fields_write_row(const struct field_table *table, size_t row, struct output *out);

// The same without ending the line.
void fields_add_row(const struct field_table *table, size_t row, struct buffer *line);

// The headings, and then every row.
void fields_write(const struct field_table *table, struct output *out);

// A line for each function of a path, the innermost first.
void fields_write_stack(const struct model *model, uint32_t path, struct output *out);

// Writes a line of our own words and numbers as it is.
void fields_print(struct output *out, const char *format, ...) PRINTF_LIKE(2);
