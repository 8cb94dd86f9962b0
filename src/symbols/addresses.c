#include "symbols/addresses.h"

#include "base/mem.h"

enum {
	DIGIT_BITS = 9,
	DIGITS = 1 << DIGIT_BITS
};

static uint64_t address_of(const char *item)
{
	uint64_t address;
	memcpy(&address, item, sizeof(address));
	return address;
}

// A radix sort over the bits in which the addresses differ.
void addresses_sort(void *items, size_t count, size_t item_size)
{
	if (count < 2)
		return;
	size_t size = count * item_size;
	SCOPED(mem) char *spare = mem_alloc(size);
	char *from = items, *to = spare;
	uint64_t differing = 0;
	for (size_t at = 0; at < size; at += item_size)
		differing |= address_of(from + at) ^ address_of(from);
	while (differing) {
		unsigned shift = __builtin_ctzll(differing);
		differing &= ~((uint64_t)(DIGITS - 1) << shift);
		size_t places[DIGITS] = {0};
		for (size_t at = 0; at < size; at += item_size)
			places[(address_of(from + at) >> shift) % DIGITS] += item_size;
		for (size_t digit = 0, next = 0; digit < DIGITS; digit++)
			next += EXCHANGE(places[digit], next);
		for (size_t at = 0; at < size; at += item_size) {
			size_t *place = &places[(address_of(from + at) >> shift) % DIGITS];
			memcpy(to + EXCHANGE(*place, *place + item_size), from + at, item_size);
		}
		from = EXCHANGE(to, from);
	}
	if (from != items)
		memcpy(items, from, size);
}
