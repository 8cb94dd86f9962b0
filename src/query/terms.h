// Reads the lists of columns and aggregates that people type; query/pivot.h describes them.
#pragma once

#include "query/aggregate.h"

enum {
	MOST_TERMS = 256,
	LONGEST_TERM_NAME = 127
};

struct term {
	char name[LONGEST_TERM_NAME + 1];
	bool bare; // a column by itself; `aggregate` then says what it means in a group
	struct aggregate aggregate;
	bool descending; // for a term to sort by
};

struct terms {
	struct term *items;
	size_t count, capacity;
};

// These append to `terms`, which is released with SCOPED(vec). NULL is an empty list.
bool terms_parse(const struct table_decl *decl, const char *text, struct terms *terms, struct error *err);

// A name is first looked for in `shown`, where a column also stands for the first aggregate of it.
bool terms_parse_sort(const struct table_decl *decl, const char *text, const struct terms *shown, struct terms *terms,
                      struct error *err);

// The set of columns that the terms read.
uint64_t terms_columns(const struct terms *terms);

// The same, with those that say when a row lasts if a peak needs them.
uint64_t terms_needed_columns(const struct table_decl *decl, const struct terms *terms);

// Whether it sorts largest first unless told.
bool term_is_amount(const struct table_decl *decl, const struct term *term);
