// Spells the flags of an open.
#pragma once

#include "base/buffer.h"

// Appends text such as "O_WRONLY|O_CREAT|O_TRUNC".
void open_flags_spell(struct buffer *out, uint32_t flags);
