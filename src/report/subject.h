// What a recording is about: the recorded command with its descendants if there is one, and otherwise whatever was
// active. The summary and the viewer's first page both start from it.
#pragma once

#include "report/facts.h"

// Whether the trace has all that ran, and not only some processes.
bool subject_is_machine(const struct facts *facts);

// Appends SQL for the command's processes, if the trace has others too.
void subject_find(const struct facts *facts, struct buffer *where);

// The subject's notable waits, as report/top_waits.h gives them. `chosen` is SQL for another subject, or NULL.
bool subject_waits(const struct facts *facts, struct range range, const char *chosen, size_t limit,
                   struct result **result_out, int64_t *ready_ns_out, struct error *err);
