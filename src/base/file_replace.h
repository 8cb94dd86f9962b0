// Puts whole files in place, for paths that are the caller's own to write. Any thread may call.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// A reader sees the old file or all of the new one. Returns false with errno set, and leaves no draft behind.
bool file_replace(const char *path, const void *bytes, size_t size, mode_t mode);

// Makes the folders above `path` that it can; using the path will say what went wrong.
void file_make_parents(const char *path, mode_t mode);
