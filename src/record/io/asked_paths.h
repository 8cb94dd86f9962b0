// What can be told from the text of a path alone.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

// Replaces `out` with the full path for what a program asked for, starting from `folder`, which has no symbolic links
// and is the program's root if `asked` is absolute. Drops "." and extra slashes, and follows ".." only within `folder`:
// past a name that may be a link, it could lead anywhere.
void path_join(struct buffer *out, const char *folder, const char *asked);

// Whether it is in /etc, /usr/local/etc, /proc/sys, /sys or a .config folder, or is a settings file at the top of a
// home.
bool path_is_config(const char *path);
