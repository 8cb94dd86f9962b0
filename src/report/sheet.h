// Writes a query's result as aligned text, CSV, JSON or XML. All but text are exact and whole. Text has units and fits
// the output's width: long text is cut, and if that is not enough the last columns are left out and named. A report's
// own sheet, which has plain headings, first gives up its lesser figures, since those mean nothing without the names.
#pragma once

#include "query/result.h"
#include "report/output.h"

struct sheet {
	const struct result *result;
	const uint32_t *rows; // which of the result's rows to write, in order; NULL for all
	size_t row_count;     // of `rows`

	// The rest is about text only.
	const char *columns; // the names of those to show, separated by spaces; NULL for all
	bool plain_headings; // "wait" for wait_ns, where nobody has to type the name
	bool terse;          // says nothing of what is left out
	bool wrap;           // the last column goes on over more lines, instead of being cut
	size_t indent;
	size_t left_out;    // rows, besides those that the result's own limit left out
	const char *advice; // how to see columns that did not fit, or NULL
	// Adds lines under a row, or is NULL.
	void (*details)(const struct sheet *sheet, size_t row, struct output *out);
	void *context;
};

void sheet_write(const struct sheet *sheet, struct output *out);

// For a sheet's `columns`: those with a value that is not blank, or NULL if there is none. Valid until `names` changes.
// NULL is blank, and so is what `is_blank` says, if that is given.
const char *sheet_filled_columns(const struct result *result, bool (*is_blank)(struct value value, const char *column),
                                 struct buffer *names);

// The index of the column with this name, or the number of columns.
size_t sheet_column(const struct result *result, const char *name);

// The value in the column with this name, or NULL.
struct value sheet_value(const struct result *result, size_t row, const char *name);

// The same for a number, with 0 for NULL, and for text.
int64_t sheet_integer(const struct result *result, size_t row, const char *name);
struct string sheet_text(const struct result *result, size_t row, const char *name);
