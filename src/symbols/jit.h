// The names that a JIT compiler gives its code, from a perf map (/tmp/perf-PID.map) or a jitdump (jit-PID.dump).
//
// The files are untrusted and may still be growing: a cut last record is left out. They are read from their start, in
// bounded memory, and only entries that cover a wanted address are reported, in the order of the file.
#pragma once

#include <stdint.h>

#include "base/error.h"

struct jit_entry {
	uint64_t monotonic_ns; // when the code appeared, by CLOCK_MONOTONIC; 0 if the file does not say
	uint64_t address, size;
	const char *name; // valid during the call
};

struct jit_request {
	const uint64_t *addresses; // wanted; sorted
	size_t address_count;
	void (*on_entry)(void *context, const struct jit_entry *entry);
	void *context;
};

bool jit_read_perf_map(int fd, const struct jit_request *request, struct error *err);
bool jit_read_dump(int fd, const struct jit_request *request, struct error *err);
