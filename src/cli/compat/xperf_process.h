// `xperf -i`: runs actions on a trace.
#pragma once

#include <stdbool.h>

// argv[0] is "xperf", and the rest its whole line. Returns the exit status.
int xperf_process(int argc, char **argv);

// Prints the help for "processing" or for an action. False for any other topic.
bool xperf_process_help(const char *topic);
