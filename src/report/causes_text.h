// The causes of a critical path, for a terminal.
#pragma once

#include "report/causes.h"
#include "report/output.h"

// The shares by kind, the causes, and what the trace cannot tell about them. A `limit` of 0 fills one screen.
void causes_write(const struct causes *causes, size_t limit, struct output *out);

// Calls `say` with a sentence for each sizeable part of the path that could not be followed to its end.
void causes_advise(const struct causes *causes, void (*say)(void *context, const char *sentence), void *context);
