// Reads variables in other processes at a steady rate, on a thread of its own, and never stops them.
#pragma once

#include <stdatomic.h>

#include "base/error.h"
#include "symbols/variable.h"

enum {
	LANDMARK_BYTES = 256,
	// Beside the kinds of struct variable_value: nothing was read for this many nanoseconds.
	READING_MISSED = 100
};

// Variables of one file in one process.
struct sampled_file {
	int memory_fd;
	// The file's first bytes, which show that it is still what lies there.
	uint64_t landmark_address;
	uint8_t landmark[LANDMARK_BYTES];
	atomic_bool is_dropped; // by the owner, who may not touch it again
	VEC(struct sampled_variable {
		struct variable variable; // its first offset is a run-time address
		uint64_t watch;
		int64_t period_ns, due_ns;
		struct variable_value value;
		bool is_reported;
	}) variables;
};

struct sampler;

// Each change is given to the BPF program, as the kind of its value, the watch, and the value's bits.
bool sampler_start(int program_fd, struct sampler **sampler_out, struct error *err);

// Takes it over.
void sampler_add(struct sampler *sampler, struct sampled_file *file);

uint64_t sampler_reading_count(const struct sampler *sampler);

// A thread that is stuck on a page keeps its memory.
void sampler_free(struct sampler *sampler);
