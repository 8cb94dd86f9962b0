// Floating-point numbers as text, and as integers that sort as they do.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

// As few digits as read back to the same double, or the same float.
void real_add_text(struct buffer *out, double real, bool is_float);

// The double that is written as the float is: 0.1, where a cast gives 0.10000000149.
double real_of_float(float single);

// Never INT64_MIN.
static inline int64_t real_to_key(double real)
{
	int64_t bits;
	memcpy(&bits, &real, sizeof(bits));
	return bits < 0 ? -(bits & INT64_MAX) : bits;
}

static inline double real_from_key(int64_t key)
{
	uint64_t bits = key < 0 ? -(uint64_t)key | 1ULL << 63 : (uint64_t)key;
	double real;
	memcpy(&real, &bits, sizeof(real));
	return real;
}
