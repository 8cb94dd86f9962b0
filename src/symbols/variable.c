#include "symbols/variable.h"

#include <math.h>

static double decode_float(const uint8_t *bytes, size_t size_bytes)
{
	union {
		float single;
		double twice;
		long double extended;
	} number = {0};
	memcpy(&number, bytes, size_bytes);
	return size_bytes == sizeof(float)    ? number.single
	       : size_bytes == sizeof(double) ? number.twice
	                                      : (double)number.extended;
}

struct variable_value variable_decode(const struct variable *variable, const uint8_t bytes[VARIABLE_MOST_BYTES])
{
	if (variable->encoding == VARIABLE_FLOAT) {
		double real = decode_float(bytes, variable->size_bytes);
		return isfinite(real) ? (struct variable_value){NUMBER_REAL, .real = real} : (struct variable_value){0};
	}
	__uint128_t all = 0;
	memcpy(&all, bytes, variable->size_bytes);
	unsigned unused_bits = 64 - variable->bit_count;
	uint64_t raised = (uint64_t)(all >> variable->first_bit) << unused_bits;
	if (variable->encoding == VARIABLE_SIGNED)
		return (struct variable_value){NUMBER_INTEGER, .integer = (int64_t)raised >> unused_bits};
	uint64_t number = raised >> unused_bits;
	return number > INT64_MAX ? (struct variable_value){NUMBER_REAL, .real = (double)number}
	                          : (struct variable_value){NUMBER_INTEGER, .integer = (int64_t)number};
}
