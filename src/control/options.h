// What to record, however it was asked for.
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"

enum {
	DEFAULT_SAMPLE_HZ = 1000,
	MOST_SAMPLE_HZ = 100000,
	LEAST_BUFFER_BYTES = 64 << 10,
	MOST_BUFFER_BYTES = 256 << 20,
};

struct name_list {
	char **items; // trimmed, in lower case
	size_t count, capacity;
};

// Zeroed, it asks for the defaults.
struct record_options {
	struct name_list sources;
	struct name_list stacks; // sources, "all" or "none"
	int64_t sample_hz;
	int64_t buffer_bytes; // for each CPU; a power of two
	int64_t duration_ns;
	bool only_command;
	VEC(pid_t) pids;
};

// Sets one of "sources", "stacks", "frequency", "buffer", "duration" and "pid" from text. Lists add up.
bool record_options_set(struct record_options *options, const char *name, const char *value, struct error *err);

void record_options_cleanup(struct record_options *options);
