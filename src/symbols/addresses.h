// Reading and finding code addresses.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/search.h"

// How many of the sorted `items`, each of which starts with an address, have one below `address`.
static inline size_t addresses_below(const void *items, size_t count, size_t item_size, uint64_t address)
{
	uint64_t found;
	return COUNT_BEFORE(count, i,
	                    (memcpy(&found, (const char *)items + i * item_size, sizeof(found)), found < address));
}

// The last item of such a VEC that starts at or before `address`, or NULL.
#define vec_floor(vec, address) \
	({ \
		size_t after_ = addresses_below((vec)->items, (vec)->count, sizeof(*(vec)->items), (address) + 1); \
		after_ ? &(vec)->items[after_ - 1] : NULL; \
	})

// Sorts such items, and keeps the order of equal ones. Several times faster than qsort on a symbol table.
void addresses_sort(void *items, size_t count, size_t item_size);
#define vec_sort_by_address(vec) addresses_sort((vec)->items, (vec)->count, sizeof(*(vec)->items))

// Linkers leave the DWARF of code that they discard in place, and move it to one of these addresses.
static inline bool address_is_discarded(uint64_t address)
{
	return address <= 1 || address >= UINT64_MAX - 1;
}

// The value of a hex digit, or -1.
static inline int hex_digit(char digit)
{
	unsigned decimal = (unsigned char)digit - '0', letter = ((unsigned char)digit | 0x20) - 'a';
	return decimal < 10 ? (int)decimal : letter < 6 ? (int)letter + 10 : -1;
}

// Reads 1 to 16 hex digits and returns what follows them, or NULL. Several times faster than strtoull.
static inline char *hex_parse(char *text, uint64_t *value_out)
{
	uint64_t value = 0;
	size_t length = 0;
	for (int digit; (digit = hex_digit(text[length])) >= 0; length++)
		value = value << 4 | (unsigned)digit;
	*value_out = value;
	return length && length <= 16 ? text + length : NULL;
}
