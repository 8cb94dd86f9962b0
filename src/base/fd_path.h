// A path that leads to the file that a descriptor has open, whatever has become of its name.
// As with any short_text, `fd_path(fd).text` lasts only until the end of its statement.
#pragma once

#include <stdio.h>

#include "base/units.h"

static inline struct short_text fd_path(int fd)
{
	struct short_text path;
	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}
