// Puts the names of a frame in a trace.
#pragma once

#include "symbols/names.h"
#include "trace/writer.h"

void frame_name_write(struct trace_writer *writer, uint32_t frame, const struct frame_name *name);
