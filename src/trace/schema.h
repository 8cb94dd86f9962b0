// The description of its events that a file carries, and how they match the events of this release. Events and fields
// are matched by name, so either side may have some that the other lacks. Private to src/trace.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"
#include "trace/events.h"

enum {
	SCHEMA_MOST_TYPES = 1024,
	SCHEMA_MOST_FIELDS = 64
};

struct stored_type {
	const struct event_type *type;
	int id; // enum event_id, or -1 if this release does not know the event
	// For each field of `type`, its column in a chunk, or -1 if the file lacks it.
	int8_t columns[SCHEMA_MOST_FIELDS];
};

struct schema {
	struct stored_type *types;
	size_t type_count;
};

// Describes event_types[], in that order.
void schema_encode(struct buffer *out);

// The schema points into `in` and `arena`.
bool schema_decode(struct cursor in, struct arena *arena, struct schema *schema_out, struct error *err);
