// One value of a result, as text.
#pragma once

#include "base/text.h"
#include "query/result.h"

// Appends the value in full and without units, as CSV or JSON has it.
void cell_add_exact(struct buffer *out, const struct model *model, struct value value, enum syntax syntax);

enum {
	CELL_CACHE_SPARE_BYTES = 64 // may be read after the start of any cached text
};

// The stacks that were written lately in one syntax, since millions of rows share a few. A zeroed cache is empty.
struct cell_cache {
	struct buffer texts;
	VEC(size_t) ends; // text `id` is from end `id - 1` up to end `id`
	struct idmap id_by_key;
};

void cell_cache_cleanup(struct cell_cache *cache);

// The text for any key, which `make` appends if it is new. Valid until the next call.
struct string cell_cache_get(struct cell_cache *cache, uint64_t key,
                             void (*make)(const void *context, uint64_t key, struct buffer *out), const void *context);

// As cell_add_exact.
void cell_add_cached(struct buffer *out, struct cell_cache *cache, const struct model *model, struct value value,
                     enum syntax syntax);

// Appends the name of XML's attribute for a column: `sum_size` for `sum(size)`.
void cell_add_attribute_name(struct buffer *out, struct string column);

// Appends it as a person reads it: rounded, with the unit of its type, and escaped for a terminal.
void cell_add_readable(struct buffer *out, const struct model *model, struct value value, enum column_type type);

// `part` as a percentage of `whole`, to four decimals; NULL if the whole is nothing.
struct value cell_percent(int64_t part, int64_t whole);
