// Text as editors and shells save it, on Windows too. Any thread may call.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

// Appends the text as UTF-8, without a byte order mark. It may be UTF-8, UTF-16 in either byte order with or without a
// mark, or else Windows-1252. Fails for anything else, and for text that holds a zero.
bool encoding_to_utf8(const void *bytes, size_t size, struct buffer *out, struct error *err);
