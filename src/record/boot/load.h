// Whether the machine is idle: its CPUs do little, and little waits for a disk.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct load {
	int64_t time_ns;           // of the reading, since boot
	int64_t busy_ns, total_ns; // of all CPUs
};

// The recorder's own time is not counted as busy.
struct load load_read(pid_t recorder);

bool load_is_idle(struct load before, struct load after);
