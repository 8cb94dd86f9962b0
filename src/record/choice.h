// Which sources the options ask for, and which of those this machine can record.
#pragma once

#include "control/options.h"
#include "record/source.h"

// Each is a set of SOURCE_BITs.
struct source_choice {
	uint32_t sources; // with those that they need
	uint32_t stacks;
	uint32_t unavailable; // left out, since only a profile asked for them
};

// Checks the names.
bool choice_check(const struct record_options *options, struct error *err);

// Fails if this machine lacks a source that was asked for by name.
bool choice_make(const struct record_options *options, const struct kernel_features *kernel,
                 struct source_choice *choice_out, struct error *err);
