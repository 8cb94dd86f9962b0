// The causes of a critical path, for a terminal.
#pragma once

#include "report/causes.h"
#include "report/output.h"

struct causes_style {
	uint32_t subject; // the thread whose children's command lines may be listed
	size_t limit;     // 0 fills one screen
	bool with_stacks;
};

// The shares by kind, the causes, the commands on the path, and what the trace cannot tell.
void causes_write(const struct causes *causes, struct causes_style style, struct output *out);

// Calls `say` with a sentence for each sizeable part of the path that could not be followed to its end.
void causes_advise(const struct causes *causes, void (*say)(void *context, const char *sentence), void *context);

// The time of sleeps and timeouts that come again and again in one place.
int64_t causes_polled_ns(const struct causes *causes);
