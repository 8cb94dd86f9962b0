// A row for each kind of event in a trace, beyond CPU time and waits: how many, how large, how slow, and its report.
#pragma once

#include "query/result.h"

// The columns are activity, count, size, duration_ns, longest_ns and report. `where` chooses processes, or is NULL.
bool activity_find(struct model *model, struct range range, const char *where, struct result **result_out,
                   struct error *err);
