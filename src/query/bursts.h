// Finds, for each group of some rows, the stretch of time in which a measure runs furthest above a rate.
#pragma once

#include "query/rows.h"

struct burst_query {
	const char *group;   // one column, or NULL
	const char *measure; // a count, or the sum of a column
	int64_t per_second;  // the rate; for a sum of durations, NS_PER_S is one row at all times
	int64_t least;       // the amount that a burst must have
};

struct burst {
	int64_t key; // the group, as its column holds it
	struct range range;
	int64_t amount;
};

struct bursts {
	struct burst *items;
	size_t count, capacity;
};

// The rows have the query's columns loaded, and their range bounds the search. Appends the bursts, the largest first.
bool bursts_find(const struct rows *rows, const struct burst_query *query, struct bursts *bursts, struct error *err);
