// Perf events as people name them: "cycles", "llc-load-misses", "r01c2", and "page-faults/100" to sample every 100th.
#pragma once

#include <stdint.h>

#include "base/error.h"

struct perf_choice {
	char name[32]; // the usual one, if it has several
	uint32_t type;
	uint64_t config;
	uint64_t period; // 0 to count
	const char *unit;
};

// The text is in lower case. Failure is a usage error.
bool perf_choice_parse(const char *text, struct perf_choice *choice_out, struct error *err);

// Opens it on a CPU, where it keeps a counter to itself. A sampled one starts disabled. Fails with ENODEV if the CPU is
// offline, and otherwise says why the event is not to be had.
bool perf_choice_open(const struct perf_choice *choice, unsigned cpu, int *fd_out, struct error *err);
