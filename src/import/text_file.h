// The text of a file that may be compressed with gzip, start with a byte order mark, or be in UTF-16.
#pragma once

#include "base/buffer.h"
#include "import/importer.h"

// Appends the start of the text, for telling its format.
void text_file_head(struct cursor head, struct buffer *out);

// Gives `take` the text in pieces, until it returns false. Returns whether the file ended as it should; if not, and
// `take` was not the cause, it has warned.
bool text_file_each(struct import *import, bool (*take)(void *context, const char *text, size_t size), void *context);
