// Growable arrays. A zeroed VEC is empty; growing it moves its items.
#pragma once

#include <string.h>

#include "base/mem.h"

#define VEC(...) \
	struct { \
		__VA_ARGS__ *items; \
		size_t count, capacity; \
	}

// Makes room for `extra` more items.
#define vec_reserve(vec, extra) \
	((void)((vec)->capacity - (vec)->count < (size_t)(extra) && \
	        ((vec)->items = \
	                 vec_grow((vec)->items, &(vec)->capacity, (vec)->count + (extra), sizeof(*(vec)->items)))))

// Appends a value, which may be a compound literal.
#define vec_push(vec, ...) \
	({ \
		__typeof__(*(vec)->items) pushed_ = (__VA_ARGS__); \
		vec_reserve(vec, 1); \
		(void)((vec)->items[(vec)->count++] = pushed_); \
	})

// Lengthens the array to at least `length` items; new ones are zero.
#define vec_extend_to(vec, length) \
	({ \
		size_t length_ = (length); \
		if (length_ > (vec)->count) { \
			vec_reserve(vec, length_ - (vec)->count); \
			memset((vec)->items + (vec)->count, 0, (length_ - (vec)->count) * sizeof(*(vec)->items)); \
			(vec)->count = length_; \
		} \
	})

#define vec_sort(vec, compare) \
	((vec)->count ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare) : (void)0)
#define vec_free(vec) (free((vec)->items), (void)memset(vec, 0, sizeof(*(vec))))

#define VEC_FOR(item, vec) \
	for (__typeof__(&*(vec)->items) item = (vec)->items; item && item < (vec)->items + (vec)->count; item++)

static inline void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	*capacity = MAX(MAX(needed, 8), *capacity * 2);
	return mem_resize(items, *capacity, item_size);
}

// For `SCOPED(vec) VEC(int) numbers = {0};`: the items are the first member.
static inline void vec_cleanup(void *vec)
{
	void *items;
	memcpy(&items, vec, sizeof(items));
	free(items);
}
