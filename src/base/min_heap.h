// A binary heap in an array, with its least item first, for merging runs that are each in order.
#pragma once

#include <stddef.h>

// Moves the item at `start` down to its place. `is_before` is an expression of the two items `a` and `b`. Doing so for
// each of the first `count / 2` items, the last one first, makes a heap of any array.
#define HEAP_SIFT_DOWN(items, count, start, a, b, is_before) \
	do { \
		__typeof__(&*(items)) items_ = (items); \
		size_t count_ = (count), at_ = (start); \
		if (at_ >= count_) \
			break; \
		__typeof__(*items_) moved_ = items_[at_], a, b; \
		for (size_t child_; (child_ = 2 * at_ + 1) < count_; at_ = child_) { \
			child_ += child_ + 1 < count_ && (a = items_[child_ + 1], b = items_[child_], is_before); \
			if (!(a = items_[child_], b = moved_, is_before)) \
				break; \
			items_[at_] = items_[child_]; \
		} \
		items_[at_] = moved_; \
	} while (0)
