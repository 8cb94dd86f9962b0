// What changed between two traces, or two ranges of one: the forms that `wholetrace diff` writes.
#pragma once

#include "report/diff/threshold.h"
#include "report/output.h"

enum diff_form {
	DIFF_TABLE, // without a table, the overview
	DIFF_TREE,
	DIFF_FLAME,
	DIFF_FOLDED
};

struct diff {
	struct comparison_query query; // its selections may lack the table
	const char *labels[SIDES];     // the file, and the range if there is one
	enum diff_form form;
	const char *sort, *threshold; // as typed, or NULL
	size_t limit;                 // as in struct request

	struct buffer regression; // what crossed the threshold; empty if nothing did
};

bool diff_write(struct diff *diff, struct output *out, struct error *err);

// The rest is for its parts.

bool diff_write_overview(struct diff *diff, struct output *out, struct error *err);
bool diff_write_stacks(struct diff *diff, struct comparison *comparison, struct output *out, struct error *err);

static inline void wheres_cleanup(struct buffer (*wheres)[SIDES])
{
	for (enum side side = BEFORE; side < SIDES; side++)
		buffer_cleanup(&(*wheres)[side]);
}

// Chooses, on each side that has other processes too, those of the recorded command. The buffers outlive the query.
bool diff_narrow_to_subjects(struct comparison_query *query, struct buffer wheres[SIDES], struct error *err);

// Notes a regression, if these values are one and none is noted yet.
bool diff_judge(struct diff *diff, const struct threshold *threshold, const char *name, enum column_type type,
                const struct value values[SIDES]);

// Begins a line of text with the change, its percentage and both values; the second writes their headings.
void diff_write_figures(enum column_type type, struct value before, struct value after, struct output *out);
void diff_write_headings(const char *last, struct output *out);
