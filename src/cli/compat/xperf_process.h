// `xperf -i`: runs actions on a trace.
#pragma once

#include "base/buffer.h"

// argv[0] is "xperf", and the rest its whole line. Returns the exit status.
int xperf_process(int argc, char **argv);

// Appends the help for "processing" or for an action, and nothing for any other topic.
void xperf_process_help(const char *topic, struct buffer *out);
