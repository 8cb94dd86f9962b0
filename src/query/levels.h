// How much is there at each moment, for each group of a table's rows: memory in use, requests under way. A row adds
// its value for as long as its table's span says that it lasts, and a bucket shows the mean over its time.
//
// The index lists the moments at which each group's level changes, with the area under it so far. A bucket is thus one
// search at any zoom, however long the rows last, and its mean is exact.
#pragma once

#include "query/series.h"

enum {
	LEVEL_SCALE = 1000 // of whole numbers
};

struct level_index;

// Whether it is written level(COLUMN) or level(count).
bool measure_is_level(const char *measure);

// Any number of threads may read the index.
bool level_index_create(const struct rows *rows, const char *group, const char *measure, struct level_index **index_out,
                        struct error *err);
void level_index_free(struct level_index *index);
DEFINE_CLEANUP(level_index, level_index_free)

size_t level_index_size_bytes(const struct level_index *index);
const struct groups *level_index_groups(const struct level_index *index);
enum column_type level_index_type(const struct level_index *index);

// Means are this many times too large, since a bucket may hold a fraction of a request.
double level_index_scale(const struct level_index *index);

// What all of a group's rows have in the table's column COLUMN_unit, or else `unit`; NULL if there is no such thing.
const char *level_index_unit(const struct level_index *index, uint32_t slot);

// A series is MISSING before its first row and after its last. Its means are over whole buckets, so that they can be
// stacked; with `apart`, those of a column are over the time in which it has a value.
void levels_read(const struct level_index *index, struct buckets buckets, uint32_t most_series, bool apart,
                 struct series_set *set_out);
