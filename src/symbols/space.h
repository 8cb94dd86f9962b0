// The executable mappings of one address space, as they are at one moment. A zeroed space is empty.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

struct binary; // whatever the owner keeps about mapped code

struct mapping {
	uint64_t start, end;
	uint64_t offset; // in the file
	uint64_t bias;   // run-time address minus linked address
	struct binary *binary;
	int64_t since_ns; // by the owner's clock
};

struct space {
	struct {
		struct mapping *items; // sorted, and none overlap
		size_t count;
	} mappings;
	// There is room before them too, since each new mapping is usually below the last.
	size_t lead_count, capacity;
};

enum space_change {
	SPACE_SAME,     // it was all there already
	SPACE_GREW,     // every address that had a meaning keeps it
	SPACE_REPLACED, // some address now means other code
};

// The new mapping replaces whatever it overlaps.
enum space_change space_map(struct space *space, struct mapping mapping);

// NULL if nothing is mapped there. Valid until the space changes.
const struct mapping *space_find(const struct space *space, uint64_t address);

void space_cleanup(struct space *space);

// By the kernel's name for it. Shared anonymous memory has a path, but no file.
bool mapping_is_anonymous(const char *path);
