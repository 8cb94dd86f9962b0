// Finds which spans enclose which, from their times alone: a row lies in the innermost span of its thread that contains
// it. Spans that only overlap are siblings.
#pragma once

#include "model/store.h"

enum nesting_role {
	NESTING_NONE,
	NESTING_INSTANT, // lies in spans, but holds nothing
	NESTING_SPAN
};

// Links are rows plus 1, or 0. Stores without room are left out, as store_set does.
struct nesting {
	uint32_t row_count;
	const struct store *starts, *lengths, *threads; // a length may be MISSING
	enum nesting_role (*role_of)(void *context, uint32_t row);
	// Called for each row that has a role, and for a span before what lies in it. May be NULL.
	void (*place)(void *context, uint32_t row, uint32_t parent_link);
	void *context;

	struct store *depths;                         // MISSING without a role
	struct store *selves;                         // a span's length less its children's; otherwise MISSING
	struct store *first_children, *next_siblings; // among the spans, in time order; needed for `selves`
};

void nesting_find(const struct nesting *nesting);

// The part of a span's own time that lies in a range.
int64_t nesting_self_in(const struct nesting *nesting, struct range range, uint32_t row);
