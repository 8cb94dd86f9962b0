// Opens a trace of ours or another tool's file, whatever its name. A foreign file is turned into one of our traces in
// memory, so nothing above this layer knows where its events came from.
#pragma once

#include "symbols/names.h"
#include "trace/reader.h"

// `search` says where a format that has only addresses may look for binaries and symbols. It may be NULL.
bool import_open(const char *path, const struct names_search *search, struct trace **trace_out, struct error *err);

// The same over bytes that outlive the trace.
bool import_open_memory(struct cursor bytes, const struct names_search *search, struct trace **trace_out,
                        struct error *err);

// Whether a file is of a format that splits a recording into files that make sense only together, as Windows does.
bool import_is_part(const char *path);

// Opens such files as one trace.
bool import_open_parts(const char *const *paths, size_t count, struct trace **trace_out, struct error *err);

// Facts that tell what a foreign trace is, and what is wrong with its file: `import_warning_1` and so on.
#define FACT_FORMAT "format"
#define FACT_IMPORT_WARNING "import_warning_"
