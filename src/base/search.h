// Binary search.
#pragma once

#include <stddef.h>

// How many of `count` items come before the first for which `is_before`, an expression of the index `at`, is false. It
// must be false for all that follow too.
#define COUNT_BEFORE(count, at, is_before) \
	({ \
		size_t low_ = 0; \
		for (size_t high_ = (count); low_ < high_;) { \
			size_t at = low_ + (high_ - low_) / 2; \
			if (is_before) \
				low_ = at + 1; \
			else \
				high_ = at; \
		} \
		low_; \
	})
