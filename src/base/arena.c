#include "base/arena.h"

#include <string.h>

#include "base/mem.h"

enum {
	FIRST_BLOCK_BYTES = 4 << 10,
	LARGEST_BLOCK_BYTES = 1 << 20
};

struct arena_block {
	struct arena_block *older;
	size_t size;
	char bytes[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
	size = (size + 7) & ~(size_t)7;
	if (!arena->newest || size > arena->free_bytes) {
		size_t usual = arena->newest ? MIN(arena->newest->size * 2, LARGEST_BLOCK_BYTES) : FIRST_BLOCK_BYTES;
		struct arena_block *block = mem_zalloc(sizeof(*block) + MAX(size, usual));
		block->older = arena->newest;
		block->size = arena->free_bytes = MAX(size, usual);
		arena->newest = block;
	}
	void *bytes = arena->newest->bytes + arena->newest->size - arena->free_bytes;
	arena->free_bytes -= size;
	return bytes;
}

char *arena_text(struct arena *arena, const char *text, size_t length)
{
	char *copy = arena_alloc(arena, length + 1);
	return length ? memcpy(copy, text, length) : copy;
}

void arena_cleanup(struct arena *arena)
{
	while (arena->newest)
		free(EXCHANGE(arena->newest, arena->newest->older));
	arena->free_bytes = 0;
}
