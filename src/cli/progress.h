// What the commands that record say about a recording.
#pragma once

#include "base/buffer.h"
#include "control/options.h"
#include "control/protocol.h"

// "1,234 events in 2.0 s, 56.0 KiB, none lost". The caller frees it.
char *describe_trace(const struct recording_status *status, int64_t duration_ns);

// "none lost", or what was.
void describe_losses(const struct recording_status *status, struct buffer *out);

// "the whole machine", "the command" or "the chosen processes".
const char *describe_scope(const struct record_options *options);

// The start of what the profiles ask for and this machine lacks. The caller frees it.
char *describe_left_out(const struct recording_status *status);

// Says that, if there is any.
void say_left_out(const struct recording_status *status);

// The closing line. With `quiet`, only if something was lost.
void say_saved(const char *path, const struct recording_status *status, bool quiet);
