// Allocation that never returns NULL: running out of memory ends the program with a message. Sizes that come from
// input are checked against a limit before they get here. Release with free() or SCOPED(mem).
#pragma once

#include <stddef.h>

#include "base/scope.h"

__attribute__((malloc, returns_nonnull)) void *mem_alloc(size_t size);
__attribute__((malloc, returns_nonnull)) void *mem_zalloc(size_t size);
__attribute__((malloc, returns_nonnull)) void *mem_zarray(size_t count, size_t item_size);
__attribute__((returns_nonnull)) void *mem_resize(void *items, size_t count, size_t item_size);
__attribute__((malloc, returns_nonnull)) void *mem_copy(const void *bytes, size_t size);
__attribute__((malloc, returns_nonnull)) char *mem_strdup(const char *text);
__attribute__((malloc, returns_nonnull)) char *mem_printf(const char *format, ...) PRINTF_LIKE(1);

// Passes on the result of another allocator, such as a library's constructor.
__attribute__((returns_nonnull)) void *mem_checked(void *pointer);
