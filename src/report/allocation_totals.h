// What xperf's actions `heap` and `virtualalloc` share: allocations added up by process, stack, function or module.
#pragma once

#include "report/action.h"

extern const struct action_option allocation_options[];

// `table` is `heap` or `vm`. A row whose `op` is `resizing_op` counts as a reallocation too.
bool allocation_totals_write(const struct action_request *request, const char *table, const char *resizing_op,
                             struct output *out, struct error *err);
