// A measure over time, for each group of a table's rows, at a cost that goes by the bucket and not by the row.
//
// The index holds running totals on a fine grid: for all the rows together, and for as many of the heaviest groups as a
// budget allows, each over just the time in which it has rows. Buckets that are finer still span few rows, and are
// computed from those. Sums are exact either way.
#pragma once

#include "query/timeline.h"

enum {
	MOST_SERIES = 32
};

struct series_index;

// The measure is a count, or the sum, avg, min or max of a column. Any number of threads may read the index.
bool series_index_create(const struct rows *rows, const char *group, const char *measure,
                         struct series_index **index_out, struct error *err);
void series_index_free(struct series_index *index);
DEFINE_CLEANUP(series_index, series_index_free)

size_t series_index_size_bytes(const struct series_index *index);
const struct timeline *series_index_timeline(const struct series_index *index);

struct series_set {
	uint32_t count;
	uint32_t slots[MOST_SERIES]; // of the groups that weigh most in these buckets, the heaviest first
	int64_t *values;             // by series and bucket. Without rows, a sum is 0 and the others are MISSING
	int64_t *other;              // by bucket, the sum of the remaining groups; NULL if that is nothing
};

void series_read(const struct series_index *index, struct buckets buckets, uint32_t most_series,
                 struct series_set *set_out);
void series_set_cleanup(struct series_set *set);
