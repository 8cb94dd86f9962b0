// Pivots as reports show them: with the amounts first, and each group's share of the whole.
#pragma once

#include "query/pivot.h"

// Runs the pivot, whose first aggregate is a sum named NAME_ns, and puts `percent` after that column.
bool shares_run(struct model *model, const struct pivot *pivot, struct result **result_out, struct error *err);

// The total of a pivot's sum or count over all its groups; 0 if there is none.
int64_t shares_total(const struct result *result, const char *column);
