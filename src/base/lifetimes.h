// Pairs allocations with what frees them, for tables in which a row is an allocation. The caller replays what happened,
// in order.
//
// Any range can be freed. An allocation of which only a part goes is cut into pieces, each with a lifetime of its own,
// so that the sizes of its pieces always add up to its own. A zeroed struct lifetimes is empty.
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/vec.h"

// Addresses in one of several spaces, such as processes.
struct extent {
	uint64_t address, size;
	uint32_t space;
};

// Causes are the caller's numbers for what happened, and are never 0.
struct piece {
	struct extent extent;
	uint32_t made_by, freed_by; // `freed_by` is 0 while it lives
};

struct lifetimes {
	VEC(struct piece *) pieces;
	void *live; // a search tree
	struct arena arena;
};

// This also frees whatever it overlaps.
void lifetimes_allocate(struct lifetimes *lifetimes, struct extent extent, uint32_t cause);
void lifetimes_free(struct lifetimes *lifetimes, struct extent extent, uint32_t cause);

// The live piece that has the address, or NULL.
const struct piece *lifetimes_find(const struct lifetimes *lifetimes, uint32_t space, uint64_t address);

// Orders the pieces by `made_by`, and then by address.
void lifetimes_sort(struct lifetimes *lifetimes);

void lifetimes_cleanup(struct lifetimes *lifetimes);
