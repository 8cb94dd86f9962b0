#include "base/idmap.h"

#include "base/bulk.h"
#include "base/mem.h"

void idmap_grow(struct idmap *map)
{
	struct idmap old = *map;
	map->capacity = old.capacity ? old.capacity * 2 : 16;
	map->entries = bulk_array(map->capacity, sizeof(*map->entries));
	for (size_t i = 0; i < old.capacity; i++)
		if (old.entries[i].id)
			*idmap_probe(map, old.entries[i].key) = old.entries[i];
	free(old.entries);
}

// Later entries of the same run move up, so that no search ends early at the hole.
void idmap_remove(struct idmap *map, uint64_t key)
{
	if (!idmap_get(map, key))
		return;
	size_t mask = map->capacity - 1, hole = idmap_probe(map, key) - map->entries;
	for (size_t at = (hole + 1) & mask; map->entries[at].id; at = (at + 1) & mask) {
		if (((at - idmap_hash(map->entries[at].key)) & mask) >= ((at - hole) & mask)) {
			map->entries[hole] = map->entries[at];
			hole = at;
		}
	}
	map->entries[hole].id = 0;
	map->count--;
}

void idmap_cleanup(struct idmap *map)
{
	free(map->entries);
	*map = (struct idmap){0};
}
