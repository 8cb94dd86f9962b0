// Things that are costly to make, kept by name within a budget; the least recently used go first. Any thread may call.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct cache;
struct cache_entry;

struct cache *cache_create(size_t budget_bytes);
void cache_free(struct cache *cache); // once nothing is held

struct cached {
	void *value;
	size_t size_bytes;
	void (*release)(void *value);
};

typedef bool cache_maker(void *context, struct cached *made_out, struct error *err);

// Holds the entry for a key, which it makes if there is none. Threads that want the same one wait for it.
bool cache_hold(struct cache *cache, const struct buffer *key, cache_maker *make, void *context,
                struct cache_entry **entry_out, struct error *err);

// Valid while the entry is held.
void *cache_value(const struct cache_entry *entry);

void cache_let_go(struct cache_entry *entry);
DEFINE_CLEANUP(cache_entry, cache_let_go)
