// Things that last, as the moments at which they begin and end; and from those, the most that was there at once.
#pragma once

#include "model/model.h"

// Changes wrap around, so that their sums are right.
struct edge {
	int64_t time_ns;
	uint64_t change;
	uint32_t slot; // the caller's number for a group
} __attribute__((packed, aligned(4)));

struct edges {
	struct edge *items;
	size_t count;
};

// With room for so many things.
struct edges edges_for(size_t count);

static inline void edges_cleanup(struct edges *edges)
{
	free(edges->items);
}

// Adds the part of a life that lies within bounds, which are not negative. False if there is none, or no value.
static inline bool edges_add(struct edges *edges, struct range life, struct range bounds, int64_t value, uint32_t slot)
{
	int64_t from_ns = MAX(life.from_ns, bounds.from_ns), to_ns = MIN(life.to_ns, bounds.to_ns);
	if (life.from_ns == MISSING || value == MISSING || from_ns >= to_ns)
		return false;
	edges->items[edges->count++] = (struct edge){from_ns, value, slot};
	if (to_ns != INT64_MAX)
		edges->items[edges->count++] = (struct edge){to_ns, -value, slot};
	return true;
}

void edges_sort(struct edges *edges);

struct peak {
	int64_t level, time_ns; // when it was first reached; both are 0 for a slot that never had anything
};

// By slot, for the caller to free. What ends at a moment does not count together with what begins then.
struct peak *edges_find_peaks(struct edges *edges, uint32_t slot_count);
