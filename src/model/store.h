// An array with one cell for each row of a table, as narrow as its contents allow. A zeroed store is not built yet.
#pragma once

#include "model/model.h"

enum store_form {
	STORE_NONE,
	STORE_MISSING, // every value is MISSING, and there are no cells
	STORE_CODES_8, // codes below `code_count`, such as the ids of threads
	STORE_CODES_16,
	STORE_CODES_32,
	STORE_SMALL, // any values, most of which are from 0 to 2^31, in 32 bits; the others are listed in `large`
	STORE_WIDE,  // any values, in 64 bits
};

#define STORE_FIRST_LARGE 0x80000000U // a small store's cell for `large[0]`, which is MISSING

#define STORE_SAFE_SUM (1ULL << 62) // below this `large_size`, no sum of a small store's values overflows

struct store {
	enum store_form form;
	uint32_t code_count;
	void *cells;
	size_t size_bytes;
	VEC(int64_t) large;
	uint64_t large_size; // the sum of their magnitudes, or at least STORE_SAFE_SUM
};

static inline size_t store_cell_bytes(const struct store *store)
{
	static const uint8_t sizes[] = {
	        [STORE_CODES_8] = 1, [STORE_CODES_16] = 2, [STORE_CODES_32] = 4, [STORE_SMALL] = 4, [STORE_WIDE] = 8};
	return sizes[store->form];
}

// Each makes room for `most_rows` zeroed cells. Room that is never written costs no memory.
void store_init(struct store *store, enum store_form form, size_t most_rows);
void store_init_codes(struct store *store, uint32_t code_count, size_t most_rows);
void store_cleanup(struct store *store);

static inline int64_t store_get(const struct store *store, size_t row)
{
	switch (store->form) {
	case STORE_MISSING:
		return MISSING;
	case STORE_CODES_8:
		return ((const uint8_t *)store->cells)[row];
	case STORE_CODES_16:
		return ((const uint16_t *)store->cells)[row];
	case STORE_WIDE:
		return ((const int64_t *)store->cells)[row];
	default:
		break;
	}
	uint32_t cell = ((const uint32_t *)store->cells)[row];
	return cell < STORE_FIRST_LARGE ? cell : store->large.items[cell - STORE_FIRST_LARGE];
}

uint32_t store_add_large(struct store *store, int64_t value);

// Does nothing to a store that has no room, so that a builder can offer every cell and keep only the wanted ones.
static inline void store_set(struct store *store, size_t row, int64_t value)
{
	if (store->form <= STORE_MISSING)
		return;
	if (store->form == STORE_SMALL)
		((uint32_t *)store->cells)[row] =
		        (uint64_t)value < STORE_FIRST_LARGE ? (uint32_t)value : store_add_large(store, value);
	else if (store->form == STORE_CODES_8)
		((uint8_t *)store->cells)[row] = value;
	else if (store->form == STORE_CODES_16)
		((uint16_t *)store->cells)[row] = value;
	else if (store->form == STORE_CODES_32)
		((uint32_t *)store->cells)[row] = value;
	else
		((int64_t *)store->cells)[row] = value;
}

static inline bool store_is_coded(const struct store *store)
{
	return store->form >= STORE_CODES_8 && store->form <= STORE_CODES_32;
}
