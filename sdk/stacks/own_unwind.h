// Runs the unwinder on this process's own code and stack, without ever reading memory that is not there.
#pragma once

#include "unwind/rule.h"

#pragma GCC visibility push(hidden)

enum {
	OWN_MOST_MODULES = 256
};

// It starts zeroed. One thread at a time.
struct own_unwinder {
	// The part of the thread's stack that is known to be readable. Zero it for another thread.
	struct own_extent {
		uintptr_t low, high;
		bool is_whole; // there is no more below
	} extent;
	unsigned module_count;
	bool saw_new_code; // in the place of other code, so what was unwound before may now unwind otherwise
	struct own_module {
		const void *header;
		uint64_t identity;
		struct unwind_tables tables;
	} modules[OWN_MOST_MODULES];
	struct unwind_dependencies dependencies; // in the order of reading, from `frame`
	struct unwind_result result;             // its first frame is to be left out
	struct unwind_cache cache;
};

static inline bool own_extent_has(const struct own_extent *extent, const void *address)
{
	return (uintptr_t)address - extent->low < extent->high - extent->low;
}

// Widens the extent to the address. False if that is on another stack, such as a coroutine's.
bool own_extent_reach(struct own_extent *extent, const void *address);

// How many bytes can be read from a readable address on, if not all of `most_bytes` and perhaps more.
size_t own_readable_bytes(const void *address, size_t most_bytes);

// `frame` holds a saved frame pointer and a return address.
void own_unwind(struct own_unwinder *unwinder, const void *frame);

#pragma GCC visibility pop
