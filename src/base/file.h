// Reading and writing whole runs of bytes. Each returns false with errno set.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

// Fails with ENODATA if the file ends first.
bool file_read_at(int fd, void *bytes, size_t size, uint64_t offset);

// Appends what is left of a file, pipe or /proc entry. Fails with EFBIG beyond `limit_bytes`.
bool file_read_rest(int fd, struct buffer *out, size_t limit_bytes);

// The same for a path that the system, not a traced program, controls.
bool file_read_path(const char *path, struct buffer *out, size_t limit_bytes);

bool file_write(int fd, const void *bytes, size_t size);

// Opens `path` for reading as a process whose root is `root_fd` sees it; links cannot lead out of that root. Anything
// but a regular file fails with EINVAL without being opened, so naming a device or a pipe has no effect.
// With AT_FDCWD as the root, the path is ours to resolve as usual. Returns the descriptor or -1.
int file_open_regular(int root_fd, const char *path);
