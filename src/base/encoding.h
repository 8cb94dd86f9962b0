// Text as editors and shells save it, on Windows too. Any thread may call.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

// Appends the text as UTF-8, without a byte order mark. It is UTF-16 if its mark says so, and otherwise UTF-8.
// Fails if it is not, or holds a zero.
bool encoding_to_utf8(const void *bytes, size_t size, struct buffer *out, struct error *err);
