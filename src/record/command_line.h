// A program's arguments as one line that a shell would split the same way.
#pragma once

#include "trace/writer.h"

// `arguments` holds terminated strings, one after another. Returns the string's id, or 0 if there are none. A line
// that is not `whole` ends with an ellipsis.
uint32_t command_line_string(struct trace_writer *writer, const char *arguments, size_t size, bool whole);
