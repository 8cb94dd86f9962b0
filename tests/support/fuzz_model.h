// A trace of arbitrary events, for fuzzing what reads one.
#pragma once

#include "model/model.h"
#include "trace/writer.h"

// Adds the event that the next bytes stand for.
void fuzz_add_event(struct trace_writer *writer, struct cursor *in);

// The first bytes choose the model's range and whether the file is cut. NULL if it does not open.
struct model *fuzz_model(const uint8_t *data, size_t size);
