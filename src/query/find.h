// Looks for text in the labels of a pivot tree, opened or not.
#pragma once

#include "query/branch.h"

struct found {
	VEC(struct steps) rows; // heaviest first. They have no STEP_END after a frame
	bool more;
	struct arena arena; // holds their steps
};

// Finds at most `limit` rows that match and have no ancestor that does.
bool find_rows(const struct layout *layout, const struct rows *rows, const char *text, size_t limit,
               struct found *found, struct error *err);
void found_cleanup(struct found *found);
