// An array with one cell for each row of a table, as narrow as its contents allow. A zeroed store is not built yet.
#pragma once

#include "model/model.h"

enum store_form {
	STORE_NONE,
	STORE_CODES_8, // codes below `code_count`, such as the ids of threads
	STORE_CODES_16,
	STORE_CODES_32,
	STORE_SMALL, // any values, most of which are from 0 to 2^31, in 32 bits; the others are listed in `large`
	STORE_WIDE,  // any values, in 64 bits
};

#define STORE_FIRST_LARGE 0x80000000U // a small store's cell for `large[0]`, which is MISSING

struct store {
	enum store_form form;
	uint32_t code_count;
	void *cells;
	size_t size_bytes;
	VEC(int64_t) large;
};

// Each makes room for `most_rows` zeroed cells. Room that is never written costs no memory.
void store_init(struct store *store, enum store_form form, size_t most_rows);
void store_init_codes(struct store *store, uint32_t code_count, size_t most_rows);
void store_cleanup(struct store *store);

static inline int64_t store_get(const struct store *store, size_t row)
{
	switch (store->form) {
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
