// The pivot table: rows grouped by some columns with the others aggregated, or else just listed.
//
// Columns come as people type them: separated by commas, in any case and spacing. Mistakes are usage errors.
#pragma once

#include "query/result.h"
#include "query/select.h"

struct pivot {
	struct selection from;

	// The result starts with these columns. NULL lists the rows, or makes one group if `show` has an aggregate.
	const char *group;

	// Columns, and aggregates: `count`, and count, distinct, sum, avg, min, max, median or a percentile (p99,
	// p99.9) of a column. Each may end in `as NAME`; otherwise its name is "count", "sum(size)" and so on. In
	// groups, a bare duration, size or count is summed, and another column shows the value that all the rows share,
	// or NULL. NULL is every column for a list, and the table's measures for groups.
	const char *show;

	// Names of the result's columns, or anything that `show` takes. Quantities go largest first and the rest in
	// rising order, unless `-` or `desc`, or `+` or `asc`, says otherwise; NULLs go last. NULL is the table's order
	// for a list, and the first sum or else the first aggregate for groups. Ties between groups go by their keys.
	const char *sort;

	size_t limit; // 0 for none
};

bool pivot_run(struct model *model, const struct pivot *pivot, struct result **result_out, struct error *err);
