// Where the traces of a series go, and the log that says what came of it.
#pragma once

#include "record/boot/take.h"

// Begins a new series, and its log.
void results_reset(void);

// Adds a dated line. The disk may be read-only or full, so this can fail without a word.
void results_log(const struct boot_plan *plan, const char *format, ...) PRINTF_LIKE(2);

// Appends the log, if there is one.
void results_read_log(struct buffer *out);

// The newest trace that the log names, or NULL. The caller frees it.
char *results_last_trace(void);

// Saves the trace of the step that was taken last, in the plan's folder. If that fails, the trace goes to a folder of
// our own, and this fails all the same.
bool results_save(const struct boot_plan *plan, const struct take *take, struct story *story, struct error *err);

// At the end of a shutdown the plan's folder may be unmounted, so the trace waits in ours until the next boot delivers
// it.
bool results_hold(const struct boot_plan *plan, const struct take *take, struct story *story, struct error *err);

// Does nothing if no trace waits.
bool results_deliver(const struct boot_plan *plan, struct error *err);
