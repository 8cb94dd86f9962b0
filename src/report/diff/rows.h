// The rows of a comparison as a result, for the terminal and the viewer.
#pragma once

#include "report/diff/threshold.h"

// The columns are the keys; before, after, change and change_percent for the first measure; NAME_before, NAME_after
// and NAME_change for each further one; and `regressed` if there is a threshold. The first three have totals, if the
// measure adds up. Rows that regressed come first, and then those with the largest change either way, unless `sort`
// names one of the first measure's columns to put largest first.
bool diff_rows(struct comparison *comparison, const char *sort, size_t limit, const struct threshold *threshold,
               struct result **result_out, struct error *err);
