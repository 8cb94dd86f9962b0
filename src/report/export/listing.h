// Some columns of the chosen rows of a table, read one row at a time.
#pragma once

#include "query/select.h"

enum {
	LISTING_MOST_COLUMNS = 16
};

struct listing {
	struct rows rows;
	unsigned columns[LISTING_MOST_COLUMNS];
};

// Columns then go by their index in `names`. One whose name is NULL must not be read.
bool listing_open(struct model *model, const struct selection *selection, const char *const *names, size_t count,
                  struct listing *listing, struct error *err);

static inline int64_t listing_get(const struct listing *listing, unsigned column, uint32_t position)
{
	return rows_get(&listing->rows, listing->columns[column], position);
}

// 0 where that is NULL.
static inline int64_t listing_known(const struct listing *listing, unsigned column, uint32_t position)
{
	int64_t value = listing_get(listing, column, position);
	return value == MISSING ? 0 : value;
}

static inline struct string listing_text(const struct listing *listing, unsigned column, uint32_t position)
{
	return model_text(listing->rows.model, listing_known(listing, column, position));
}

// A stack column's value as an index in the stacks' `all`, which knows addresses and lines.
static inline uint32_t listing_stack(const struct listing *listing, unsigned column, uint32_t position)
{
	const struct rows *rows = &listing->rows;
	return store_get(rows->table->columns[listing->columns[column]].store, rows_id(rows, position));
}

static inline void listing_cleanup(struct listing *listing)
{
	rows_cleanup(&listing->rows);
}
