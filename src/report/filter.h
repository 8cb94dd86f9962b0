// Turns what people type to narrow an analysis into what queries take.
#pragma once

#include "report/report.h"

// Appends one SQL expression for --where, --pid, --tid and --process together, or nothing if none was given.
// An id or a name that the trace does not have is a usage error.
bool filter_build(const struct request *request, struct buffer *where, struct error *err);

// Appends the condition that a column holds this text, or is NULL, after AND if there are others.
void filter_add_text(struct buffer *where, const char *column, const char *text);

// "1.5s..2s", "..2s" or "1.5s..". An open end is INT64_MAX.
bool range_parse(const char *text, struct range *range_out, struct error *err);

// Fails if the range lies beyond the trace, and cuts one that only ends there.
bool range_fit(struct range *range, int64_t duration_ns, struct error *err);
