// The fields of a record that depend on its event's `sample_type`.
#pragma once

#include "import/perf/file.h"

// What every record may have. An id or CPU that it lacks is -1.
struct perf_stamp {
	struct perf_event *event;
	int32_t pid, tid, cpu;
	uint64_t time_ns;
};

struct perf_sample {
	struct perf_stamp stamp;
	uint64_t ip, address, period;
	struct cursor chain, raw, branches, registers, stack;
	uint64_t abi; // of the registers
};

// False if it is cut short or of an unknown event.
bool perf_read_sample(const struct perf_file *file, struct cursor in, struct perf_sample *sample_out);

// For the kernel's other records, which have it at their end.
struct perf_stamp perf_read_stamp(const struct perf_file *file, struct cursor body);
