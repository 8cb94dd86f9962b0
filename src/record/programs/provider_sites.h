// The places in a program that write events, as it has defined them (base/provider_records.h), and their fields as
// JSON. Nothing in a definition or a record is trusted.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/provider_records.h"
#include "base/strings.h"

struct site {
	struct provider_site shape;
	const char *provider, *name;
	const char *unit;      // the first field's name
	uint32_t label;        // the same for sites with the same provider and name
	struct string stencil; // of its fields as JSON (trace/stencil.h), with a hole of our own for each text
	bool has_text;
	uint32_t provider_id, name_id; // the caller's; 0 at first
};

// It starts zeroed.
struct sites {
	VEC(struct site) all;
	struct idmap by_id;    // an index plus 1
	struct strings labels; // "provider:name"
	struct strings texts;
	size_t size_bytes;
};

// Both results last until the next site is added.
static inline struct site *sites_find(const struct sites *sites, uint32_t id)
{
	uint32_t number = idmap_get(&sites->by_id, id);
	return number ? &sites->all.items[number - 1] : NULL;
}

// NULL if the definition makes no sense, or the program has too many.
struct site *sites_add(struct sites *sites, uint32_t id, struct cursor definition);

void sites_cleanup(struct sites *sites);

// The fields as a TEXT for the trace, in `room`. False unless they are all that `values` holds.
bool site_read_fields(const struct site *site, struct cursor *values, struct buffer *room);
