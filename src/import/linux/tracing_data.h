// The description of tracepoints that begins a trace.dat, and that perf puts in its files in the same form.
#pragma once

#include "import/linux/tracepoints.h"

#define TRACING_MAGIC "\x17\x08\x44tracing"

struct tracing_data {
	const char *version;
	unsigned page_bytes, long_bytes; // of the kernel
	struct cursor kallsyms;
};

// Up to the page size. Fails for a big-endian file.
bool tracing_data_start(struct cursor *in, struct tracing_data *data, struct error *err);

// The parts, in the order that they have in the file before version 7.
void tracing_data_read_headers(struct cursor *in, struct tracing_data *data);
void tracing_data_read_group(struct cursor *in, const char *group, struct tracepoints *tracepoints);
void tracing_data_read_groups(struct cursor *in, struct tracepoints *tracepoints);

// All of those, and the kernel's symbols.
void tracing_data_read_parts(struct cursor *in, struct tracing_data *data, struct tracepoints *tracepoints);
