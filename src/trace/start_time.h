// The two facts that say when a trace's time 0 was.
#pragma once

#include "trace/writer.h"

#define FACT_START_TIME "start_time"
#define FACT_START_SINCE_BOOT "start_since_boot_ns"

// `wall_ns` counts from 1970, and is left out if it is negative.
void start_time_write(struct trace_writer *writer, int64_t since_boot_ns, int64_t wall_ns);

// -1 for NULL, and for text that start_time_write would not write.
int64_t start_time_parse_wall(const char *text);
int64_t start_time_parse_since_boot(const char *text);
