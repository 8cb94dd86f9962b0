#include "server/cache.h"

#include <pthread.h>

#include "base/cancel.h"

enum {
	MOST_ENTRIES = 1024
};

struct cache_entry {
	struct cache *cache;
	struct buffer key;
	struct cached made; // has no value while it is being made
	unsigned holders;
	uint64_t last_use;
};

struct cache {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	VEC(struct cache_entry *) entries;
	size_t size_bytes, budget_bytes;
	uint64_t use_count;
};

struct cache *cache_create(size_t budget_bytes)
{
	struct cache cache = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .budget_bytes = budget_bytes};
	return mem_copy(&cache, sizeof(cache));
}

static void remove_entry(struct cache *cache, struct cache_entry *entry)
{
	VEC_FOR(slot, &cache->entries)
		if (*slot == entry)
			*slot = cache->entries.items[--cache->entries.count];
	cache->size_bytes -= entry->made.size_bytes;
	if (entry->made.value)
		entry->made.release(entry->made.value);
	buffer_cleanup(&entry->key);
	free(entry);
}

void cache_free(struct cache *cache)
{
	for (size_t count = cache->entries.count; count; count--)
		remove_entry(cache, cache->entries.items[count - 1]);
	vec_free(&cache->entries);
	free(cache);
}

// The latest entry stays whatever its size, or the page would have it made again for each step of a scroll.
static void trim(struct cache *cache)
{
	while (cache->size_bytes > cache->budget_bytes || cache->entries.count > MOST_ENTRIES) {
		struct cache_entry *oldest = NULL;
		VEC_FOR(slot, &cache->entries)
			if (!(*slot)->holders && (!oldest || (*slot)->last_use < oldest->last_use))
				oldest = *slot;
		if (!oldest || oldest->last_use == cache->use_count)
			return;
		remove_entry(cache, oldest);
	}
}

static struct cache_entry *find_entry(const struct cache *cache, const struct buffer *key)
{
	VEC_FOR(slot, &cache->entries)
		if ((*slot)->key.count == key->count && !memcmp((*slot)->key.items, key->items, key->count))
			return *slot;
	return NULL;
}

// The entry has no value if it is the caller's to make.
static struct cache_entry *claim(struct cache *cache, const struct buffer *key)
{
	pthread_mutex_lock(&cache->lock);
	struct cache_entry *entry;
	while ((entry = find_entry(cache, key)) && !entry->made.value)
		pthread_cond_wait(&cache->changed, &cache->lock);
	if (!entry) {
		entry = mem_copy(&(struct cache_entry){cache}, sizeof(*entry));
		buffer_add(&entry->key, key->items, key->count);
		vec_push(&cache->entries, entry);
	}
	entry->holders++;
	pthread_mutex_unlock(&cache->lock);
	return entry;
}

bool cache_hold(struct cache *cache, const struct buffer *key, cache_maker *make, void *context,
                struct cache_entry **entry_out, struct error *err)
{
	struct cache_entry *entry = claim(cache, key);
	if (entry->made.value) {
		*entry_out = entry;
		return true;
	}
	struct cached made = {0};
	bool done = cancel_check(err) && make(context, &made, err);
	pthread_mutex_lock(&cache->lock);
	if (done) {
		made.size_bytes += key->count;
		entry->made = made;
		cache->size_bytes += made.size_bytes;
		*entry_out = entry;
	} else {
		remove_entry(cache, entry);
	}
	pthread_cond_broadcast(&cache->changed);
	pthread_mutex_unlock(&cache->lock);
	return done;
}

void *cache_value(const struct cache_entry *entry)
{
	return entry->made.value;
}

void cache_let_go(struct cache_entry *entry)
{
	struct cache *cache = entry->cache;
	pthread_mutex_lock(&cache->lock);
	entry->holders--;
	entry->last_use = ++cache->use_count;
	trim(cache);
	pthread_mutex_unlock(&cache->lock);
}
