// Memory that is released all at once and never moves. A zeroed arena is empty. One thread at a time.
#pragma once

#include <stddef.h>

struct arena {
	struct arena_block *newest;
	size_t free_bytes;
};

// Zeroed, and aligned for any scalar of up to 8 bytes.
__attribute__((returns_nonnull)) void *arena_alloc(struct arena *arena, size_t size);

// A copy of `length` bytes with a terminator after them.
__attribute__((returns_nonnull)) char *arena_text(struct arena *arena, const char *text, size_t length);

// Releases everything, and leaves the arena empty.
void arena_cleanup(struct arena *arena);
