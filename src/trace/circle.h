// A file of bounded size whose oldest bytes are overwritten (docs/file-format.md). It holds segments, which are whole
// traces, each written in pieces; two may be open at once.
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "base/vec.h"

struct circle;

// The descriptor stays the caller's.
bool circle_create(int fd, uint64_t most_bytes, struct circle **circle_out, struct error *err);
void circle_free(struct circle *circle);
DEFINE_CLEANUP(circle, circle_free)

// One segment's place in a circle. It starts zeroed but for the first two members.
struct circle_part {
	struct circle *circle;
	uint64_t segment;
	uint32_t piece_count;
	uint64_t position; // of its first piece, in bytes that the circle has gone round
};

// For `write` in struct trace_writer_options, with a part as the context. Any thread may call. It fails with EFBIG
// rather than overwrite the part's own beginning.
bool circle_write(void *part, const void *bytes, size_t size);

// Each of these may be called by any thread, and only the last can block.
bool circle_holds(const struct circle_part *part);
bool circle_has_wrapped(const struct circle *circle);
uint64_t circle_size_bytes(const struct circle *circle);
// A copy of the file, read from `fd` between two writes, for the caller to free. NULL with errno set on failure.
void *circle_copy(struct circle *circle, int fd, size_t *size_out);

struct circle_segments {
	struct circle_segment {
		uint64_t number;
		VEC(struct cursor) pieces;
	} * items; // the oldest first
	size_t count, capacity;
};

bool circle_is(const void *bytes, size_t size);

// Finds the segments whose beginnings are still there. The pieces point into `bytes`.
void circle_read(const void *bytes, size_t size, struct circle_segments *segments_out);
void circle_segments_cleanup(struct circle_segments *segments);
