// What the fuzzers of perf's and ftrace's files share.
#pragma once

#include "base/buffer.h"
#include "import/importer.h"

enum {
	FUZZ_TRACEPOINTS = 21
};

// The name of the tracepoint whose id is `number`, modulo their count. Most have a translation.
const char *fuzz_tracepoint_name(unsigned number);

// The start of a trace.dat, up to the kernel's symbols, which describes those. The last one's format ends with `more`.
void fuzz_add_tracing_data(struct buffer *out, struct cursor more);

void fuzz_add_number(struct buffer *out, uint64_t number, size_t size_bytes);

// Aborts if the importer accepts the bytes and writes a trace that does not open.
void fuzz_linux_import(const struct importer *importer, const void *bytes, size_t size);
