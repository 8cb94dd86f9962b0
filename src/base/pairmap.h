// A map from pairs of 32-bit numbers to ids, where id 0 means absent, for first numbers that count up from 0 and mostly
// come with one second number: as a call mostly has one callee. That pair is kept in an array, which spares the cache
// misses of hashing. A zeroed map is empty. Any number of threads may read one that none is changing.
#pragma once

#include "base/idmap.h"
#include "base/vec.h"

struct pairmap {
	VEC(struct pairmap_entry { uint32_t second, id; }) earliest; // by the first number
	struct idmap others;
};

static inline uint32_t pairmap_get(const struct pairmap *map, uint32_t first, uint32_t second)
{
	struct pairmap_entry entry =
	        first < map->earliest.count ? map->earliest.items[first] : (struct pairmap_entry){0};
	return !entry.id || entry.second == second ? entry.id : idmap_get(&map->others, idmap_pair(first, second));
}

// As idmap_slot.
static inline uint32_t *pairmap_slot(struct pairmap *map, uint32_t first, uint32_t second)
{
	vec_extend_to(&map->earliest, (size_t)first + 1);
	struct pairmap_entry *entry = &map->earliest.items[first];
	// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): first + 1 is not 0
	if (entry->id && entry->second != second)
		return idmap_slot(&map->others, idmap_pair(first, second));
	entry->second = second;
	return &entry->id;
}

static inline void pairmap_cleanup(struct pairmap *map)
{
	vec_free(&map->earliest);
	idmap_cleanup(&map->others);
}
