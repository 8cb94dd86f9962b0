// How much something may grow before that is a regression.
#pragma once

#include "query/comparison.h"

struct threshold {
	const char *text;       // as typed; NULL if there is no threshold
	double percent, amount; // each negative if it was not given
};

// Reads "10%", "50ms" or "10%,50ms", with the amount in the unit of the type.
bool threshold_parse(const char *text, enum column_type type, struct threshold *threshold_out, struct error *err);

// Growth must exceed both parts. With only a percentage, it must also be a fair part of `whole`, the total before,
// since sampling makes small rows come and go.
bool threshold_is_crossed(const struct threshold *threshold, struct value before, struct value after,
                          struct value whole);
