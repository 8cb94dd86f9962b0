// Gives each of the file's frames its functions: from the file's symbols, from debug files found now, from the names
// of generated code, or else from its address.
#pragma once

#include "model/stacks.h"

// The first entries of `functions`, after the blank one.
enum {
	FUNCTION_INCOMPLETE = 1,
	FUNCTION_UNKNOWN
};

// Fills `functions`, `frames`, `calls` and `jit_names`.
bool frames_load(struct model *model, struct error *err);

// Whether loading frames could find better names for a binary than the trace has, and so change its `detail`.
bool frames_may_raise_detail(const struct model *model);

// The frame that stands for `frame` at that time: itself, unless it is generated code with several names.
uint32_t frames_resolve(const struct stacks *stacks, uint32_t frame, int64_t time_ns);

// A new frame that has only a name, such as a span's. The arguments are ids for model_text, or 0.
uint32_t frames_add_named(struct model *model, uint32_t module, uint32_t name);
