#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

void buffer_add_uleb(struct buffer *buffer, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		buffer_add_char(buffer, (char)(value | 0x80));
	buffer_add_char(buffer, (char)value);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	for (size_t needed = 64;;) {
		vec_reserve(buffer, needed);
		size_t room = buffer->capacity - buffer->count;
		va_list args;
		va_start(args, format);
		int length = vsnprintf(buffer->items + buffer->count, room, format, args);
		va_end(args);
		if (length < 0)
			return;
		if ((size_t)length < room) {
			buffer->count += length;
			return;
		}
		needed = (size_t)length + 1;
	}
}

char *buffer_text(struct buffer *buffer)
{
	buffer_add_char(buffer, '\0');
	buffer->count--;
	return buffer->items;
}
