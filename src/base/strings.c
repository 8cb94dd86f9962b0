#include "base/strings.h"

#include <xxhash.h>

// Finds the text, or else the free key to file it under: texts with one hash take consecutive keys.
static uint32_t find(const struct strings *pool, const char *text, size_t length, uint64_t *key)
{
	for (*key = XXH3_64bits(text, length);; ++*key) {
		uint32_t id = idmap_get(&pool->by_hash, *key);
		if (!id)
			return 0;
		struct string known = strings_get(pool, id);
		if (known.length == length && (!length || !memcmp(known.text, text, length)))
			return id;
	}
}

uint32_t strings_find(const struct strings *pool, const char *text, size_t length)
{
	uint64_t key;
	return find(pool, text, length, &key);
}

uint32_t strings_intern(struct strings *pool, const char *text, size_t length)
{
	uint64_t key;
	uint32_t id = find(pool, text, length, &key);
	if (id)
		return id;
	vec_push(&pool->all, (struct string){arena_text(&pool->arena, text, length), length});
	return *idmap_slot(&pool->by_hash, key) = pool->all.count;
}

void strings_cleanup(struct strings *pool)
{
	vec_free(&pool->all);
	idmap_cleanup(&pool->by_hash);
	arena_cleanup(&pool->arena);
}
