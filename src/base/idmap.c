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

void idmap_cleanup(struct idmap *map)
{
	free(map->entries);
	*map = (struct idmap){0};
}
