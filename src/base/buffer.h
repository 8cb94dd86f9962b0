// A growable run of bytes or text. A zeroed buffer is empty.
#pragma once

#include <stdint.h>

#include "base/vec.h"

struct buffer {
	char *items;
	size_t count, capacity;
};

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
	if (!size)
		return;
	vec_reserve(buffer, size);
	memcpy(buffer->items + buffer->count, bytes, size);
	buffer->count += size;
}

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text));
}

static inline void buffer_add_char(struct buffer *buffer, char byte)
{
	vec_push(buffer, byte);
}

void buffer_add_uleb(struct buffer *buffer, uint64_t value);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);

// The contents with a terminator, which is not counted; valid until the buffer changes.
char *buffer_text(struct buffer *buffer);

static inline void buffer_cleanup(struct buffer *buffer)
{
	vec_free(buffer);
}
