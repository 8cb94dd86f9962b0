// A hash map from 64-bit keys to 32-bit ids, where id 0 means absent. A zeroed map is empty. Any number of threads
// may read one that none is changing.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct idmap {
	struct idmap_entry {
		uint64_t key;
		uint32_t id;
	} __attribute__((packed, aligned(4))) * entries;
	size_t count, capacity; // the capacity is a power of two
};

void idmap_grow(struct idmap *map);
void idmap_remove(struct idmap *map, uint64_t key);
void idmap_cleanup(struct idmap *map);

static inline uint64_t idmap_pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

static inline size_t idmap_hash(uint64_t key)
{
	__uint128_t product = (__uint128_t)(key ^ 0x2d358dccaa6c78a5ULL) * 0x9e3779b97f4a7c15ULL;
	return (uint64_t)product >> 20 ^ (uint64_t)(product >> 64);
}

static inline struct idmap_entry *idmap_probe(const struct idmap *map, uint64_t key)
{
	for (size_t at = idmap_hash(key);; at++) {
		struct idmap_entry *entry = &map->entries[at & (map->capacity - 1)];
		if (!entry->id || entry->key == key)
			return entry;
	}
}

static inline uint32_t idmap_get(const struct idmap *map, uint64_t key)
{
	return map->count ? idmap_probe(map, key)->id : 0;
}

// Where the key's id is kept, until the next insertion. If it holds 0 the key is new, and the caller must store an id.
static inline uint32_t *idmap_slot(struct idmap *map, uint64_t key)
{
	if (map->count * 2 >= map->capacity)
		idmap_grow(map);
	struct idmap_entry *entry = idmap_probe(map, key);
	if (!entry->id) {
		entry->key = key;
		map->count++;
	}
	return &entry->id;
}
