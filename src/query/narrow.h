// The filters that the viewer's users point at instead of typing. The columns that they read must be loaded.
#pragma once

#include "query/step.h"

// Keeps the events under one row of a pivot tree.
void narrow_to(struct rows *rows, struct steps row);

// Keeps the events under any of these rows, or else drops them.
bool narrow_to_any(struct rows *rows, const struct steps *tree_rows, size_t count, bool keep, struct error *err);

// Text that is looked for. Names and stacks match if they contain it, in any case; numbers if they equal it.
struct search {
	const struct model *model;
	bool *in_texts, *in_paths; // by id
	int64_t number;            // MISSING if the text is none
};

void search_init(struct search *search, const struct model *model, const char *text);
void search_cleanup(struct search *search);

static inline bool search_matches(const struct search *search, enum column_type type, int64_t raw)
{
	if (raw == MISSING)
		return false;
	return type <= TYPE_ADDRESS ? raw == search->number
	                            : (type == TYPE_STACK ? search->in_paths : search->in_texts)[raw];
}

// Keeps the events that match in any of a set of columns.
void narrow_to_matches(struct rows *rows, const struct search *search, uint64_t columns);
