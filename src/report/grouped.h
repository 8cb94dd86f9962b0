// The usual report on a source: one of a few pivots of its table, chosen with --by.
#pragma once

#include "report/report.h"

#define TAKES_GROUPED (TAKES(BY) | TAKES_FILTERS | TAKES(SORT) | TAKES(LIMIT))

// A term that is named NAME_percent becomes one: the mean of a flag, or a sum of durations as a part of the range.
struct grouping {
	const char *group, *show; // as in query/pivot.h; a group by `stack` has it written under each row
	const char *columns;      // those that text shows, separated by spaces; NULL for all that are filled
	const char *where;        // or NULL
	const char *sort;         // without --sort; NULL for the order that pivots have
};

// Says, in text, why a report has no rows.
bool grouped_explain_nothing(const struct request *request, const char *sources, struct output *out, struct error *err);

// `sources` are those that fill the table, separated by commas, or NULL: text names them if the table is empty.
bool grouped_run(const struct request *request, const char *table, const char *sources, const struct grouping *grouping,
                 struct output *out, struct error *err);
