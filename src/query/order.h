// Sorting by columns' values, in time that grows with the number of items.
#pragma once

#include "query/rows.h"

struct sort_key {
	enum column_type type; // text and stacks go by their bytes; TYPE_NUMBER takes any value as it is stored
	bool descending;       // MISSING goes last either way
	unsigned source;       // for `get`
};

struct order {
	const struct model *model;
	const struct sort_key *keys;
	size_t key_count;
	int64_t (*get)(const void *context, unsigned source, uint32_t item);
	const void *context;
};

// Sorts the items, keeping ties as they are. With a limit, only that many are sorted into the front, and the rest are
// lost. Returns how many are sorted.
uint32_t order_sort(const struct order *order, uint32_t *items, uint32_t count, size_t limit);

// Sorts items by `counts[item]`, the largest first; otherwise as order_sort.
uint32_t order_by_counts(const uint32_t *counts, uint32_t *items, uint32_t count, size_t limit);

// Into rising order. None is MISSING.
void order_sort_values(int64_t *values, uint32_t count);

// A `get` for a context that is a struct rows, sources that are its columns, and items that are its positions.
int64_t order_get_row(const void *context, unsigned column, uint32_t position);

// The numbers below `count`, for the caller to free.
uint32_t *order_identity(uint32_t count);
