// Interned strings: equal text gets the same id. Ids count from 1, and 0 stands for no string. A zeroed pool is
// empty. Text never moves. Any number of threads may read a pool that none is adding to.
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/idmap.h"
#include "base/vec.h"

struct string {
	const char *text; // terminated
	size_t length;
};

struct strings {
	VEC(struct string) all; // string `id` is at `id - 1`
	struct idmap by_hash;
	struct arena arena;
};

uint32_t strings_intern(struct strings *pool, const char *text, size_t length);

// The id of text that is already there, or 0.
uint32_t strings_find(const struct strings *pool, const char *text, size_t length);

void strings_cleanup(struct strings *pool);

// For an id that is not 0.
static inline struct string strings_known(const struct strings *pool, uint32_t id)
{
	return pool->all.items[id - 1];
}

// Id 0 gives a NULL text.
static inline struct string strings_get(const struct strings *pool, uint32_t id)
{
	return id ? pool->all.items[id - 1] : (struct string){0};
}
