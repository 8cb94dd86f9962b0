// A column against time, with one point for each cell of a grid that any row falls in.
//
// The index keeps, for each short stretch of rows, the highest and the lowest and a few that lie between. A range of
// many rows is drawn from those, so it shows every peak but not every point; one of few rows is drawn whole.
#pragma once

#include "query/places.h"
#include "query/timeline.h"

enum {
	SCATTER_SERIES = 8
};

struct scatter_index {
	struct timeline timeline;
	uint32_t series_count;
	uint32_t slots[SCATTER_SERIES]; // of the groups with most rows, the largest first
	struct points outline;
	int64_t greatest;       // of the values, or 0
	int within;             // if the table declares the column as places, the one that they are within; or -1
	struct points unplaced; // the rows without a place
};

// Any number of threads may read the index.
bool scatter_index_create(const struct rows *rows, const char *group, const char *column,
                          struct scatter_index **index_out, struct error *err);
void scatter_index_free(struct scatter_index *index);
DEFINE_CLEANUP(scatter_index, scatter_index_free)

size_t scatter_index_size_bytes(const struct scatter_index *index);

// The grid reaches from the least value in the range to the greatest. Release the points with SCOPED(vec).
void scatter_read(const struct scatter_index *index, struct range range, uint32_t width, uint32_t height,
                  struct points *points);

// The same where each value is a length of time. It also has the points that begin before the range and last into it.
void scatter_read_lengths(const struct scatter_index *index, struct range range, uint32_t width, uint32_t height,
                          struct points *points);

// The same for an index of places, with their own axis.
void scatter_read_places(const struct scatter_index *index, struct range range, uint32_t width, uint32_t height,
                         struct points *points, struct place_axis *axis);
