#include "base/mem.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/exhaustion.h"

void *mem_checked(void *pointer)
{
	if (!pointer)
		exhaustion_end();
	return pointer;
}

void *mem_alloc(size_t size)
{
	return mem_checked(malloc(size ? size : 1));
}

void *mem_zalloc(size_t size)
{
	return mem_zarray(1, size);
}

void *mem_zarray(size_t count, size_t item_size)
{
	return mem_checked(calloc(count ? count : 1, item_size ? item_size : 1));
}

void *mem_resize(void *items, size_t count, size_t item_size)
{
	return mem_checked(reallocarray(items, count ? count : 1, item_size));
}

void *mem_copy(const void *bytes, size_t size)
{
	void *copy = mem_alloc(size);
	return size ? memcpy(copy, bytes, size) : copy;
}

char *mem_strdup(const char *text)
{
	return mem_checked(strdup(text));
}

char *mem_printf(const char *format, ...)
{
	char *text;
	va_list args;
	va_start(args, format);
	int length = vasprintf(&text, format, args);
	va_end(args);
	return mem_checked(length < 0 ? NULL : text);
}
