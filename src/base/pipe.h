// Writing to a pipe or device, whose reader may stop for good.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Like file_write, but fails with ECANCELED if the reader takes nothing for a second while a blocked SIGINT or SIGTERM
// waits to be heard.
bool pipe_write(int fd, const void *bytes, size_t size);
