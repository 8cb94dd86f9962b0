// The bounds-checked reader for bytes that come from outside. Numbers are little-endian.
//
// A read past the end gives zeros, empties the cursor and sets `failed` for good, so a parser reads a whole
// structure and checks once. It never allocates.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *at;
	size_t left;
	bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	return (struct cursor){bytes, size, false};
}

static inline void cursor_fail(struct cursor *cursor)
{
	cursor->left = 0;
	cursor->failed = true;
}

// Steps over `size` bytes and returns them, or NULL.
static inline const void *cursor_take(struct cursor *cursor, uint64_t size)
{
	if (size > cursor->left) {
		cursor_fail(cursor);
		return NULL;
	}
	const uint8_t *bytes = cursor->at;
	if (size)
		cursor->at += size;
	cursor->left -= size;
	return bytes;
}

// Steps over `size` bytes and returns a cursor over them.
static inline struct cursor cursor_split(struct cursor *cursor, uint64_t size)
{
	const uint8_t *bytes = cursor_take(cursor, size);
	return (struct cursor){bytes, cursor->failed ? 0 : size, cursor->failed};
}

// A cursor over the part of `bytes` from `offset` on.
static inline struct cursor cursor_at(const void *bytes, size_t size, uint64_t offset)
{
	struct cursor cursor = cursor_over(bytes, size);
	cursor_take(&cursor, offset);
	return cursor;
}

static inline void cursor_read(struct cursor *cursor, void *out, size_t size)
{
	const void *bytes = cursor_take(cursor, size);
	if (bytes)
		memcpy(out, bytes, size);
	else
		memset(out, 0, size);
}

#define DEFINE_CURSOR_READ(name, type) \
	static inline type cursor_##name(struct cursor *cursor) \
	{ \
		type value; \
		cursor_read(cursor, &value, sizeof(value)); \
		return value; \
	}
DEFINE_CURSOR_READ(u8, uint8_t)
DEFINE_CURSOR_READ(u16, uint16_t)
DEFINE_CURSOR_READ(u32, uint32_t)
DEFINE_CURSOR_READ(u64, uint64_t)

static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = cursor_u8(cursor);
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		return is_signed && (byte & 0x40) && shift < 57 ? value | ~0ULL << (shift + 7) : value;
	}
	cursor_fail(cursor);
	return 0;
}

static inline uint64_t cursor_uleb(struct cursor *cursor)
{
	return cursor_leb128(cursor, false);
}

static inline int64_t cursor_sleb(struct cursor *cursor)
{
	return (int64_t)cursor_leb128(cursor, true);
}

// A terminated string, in place; "" on failure.
static inline const char *cursor_string(struct cursor *cursor)
{
	const uint8_t *end = cursor->left ? memchr(cursor->at, 0, cursor->left) : NULL;
	if (end)
		return cursor_take(cursor, end - cursor->at + 1);
	cursor_fail(cursor);
	return "";
}
