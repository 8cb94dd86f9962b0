// The lines that show a tree's shape at the left of its rows.
#pragma once

#include "base/text.h"

// Add the depth of each row, in depth-first order with the roots at 0. Then ask for each row's lines in turn.
struct outline {
	bool chains; // below the roots, an only child stands under its parent, so that depth needs no width
	VEC(uint32_t) depths;

	size_t next;
	bool *is_last;
	VEC(const char *) strokes; // what runs down past the rows inside each open depth
};

void outline_add_next(struct outline *outline, struct buffer *out);
void outline_cleanup(struct outline *outline);
