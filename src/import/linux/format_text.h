// A tracepoint's `format` from somebody's file. libtraceevent trusts what it parses, and evaluates the C in it, so it
// is given a rewritten text that has only the fields, the conversions that they are printed with, and plain labels.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

struct format_title {
	char name[128];
	uint32_t id;
};

bool format_text_title(struct cursor text, struct format_title *title_out);

void format_text_clean(const char *text, struct buffer *out);
