// Numbers as digits, for outputs of millions of rows, where printf would take most of the time.
#pragma once

#include <stdint.h>
#include <string.h>

enum {
	DECIMAL_MOST_BYTES = 24 // what each function here may overwrite
};

// The eight digits of a number below 10^8 as values from 0 to 9, the first in the lowest byte. Each step halves all
// the groups of digits at once.
static inline uint64_t eight_digits(uint32_t number)
{
	uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
	uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007fULL;
	uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
	uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000fULL;
	return tens | (twos - tens * 10) << 8;
}

static inline char *put_digits(char *at, uint64_t digits, unsigned count)
{
	digits |= 0x3030303030303030ULL;
	memcpy(at, &digits, sizeof(digits));
	return at + count;
}

// Each returns the end of what it wrote.
static inline char *put_small_decimal(char *at, uint32_t number)
{
	if (number < 10)
		return put_digits(at, number, 1);
	uint64_t digits = eight_digits(number);
	unsigned zeros = __builtin_ctzll(digits | 1ULL << 56) / 8;
	return put_digits(at, digits >> 8 * zeros, 8 - zeros);
}

static inline char *put_decimal(char *at, uint64_t number)
{
	const uint64_t group = 100000000;
	if (number < group)
		return put_small_decimal(at, number);
	uint64_t high = number / group;
	if (high < group)
		at = put_small_decimal(at, high);
	else
		at = put_digits(put_small_decimal(at, high / group), eight_digits(high % group), 8);
	return put_digits(at, eight_digits(number % group), 8);
}

// "  12.000340000", with the points aligned for the first 10,000 seconds.
static inline char *put_seconds(char *at, uint64_t ns)
{
	uint64_t seconds = ns / 1000000000;
	uint32_t fraction = ns % 1000000000;
	memset(at, ' ', 4);
	if (seconds < 1000)
		at = put_small_decimal(at + 1 + (seconds < 10) + (seconds < 100), seconds);
	else
		at = put_decimal(at, seconds);
	at[0] = '.';
	at[1] = (char)('0' + fraction / 100000000);
	return put_digits(at + 2, eight_digits(fraction % 100000000), 8);
}
