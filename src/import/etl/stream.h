// The records of some .etl files in time order. Each CPU's buffers are in order already, so this merges them, and
// holds only a few expanded buffers for each CPU of each file.
#pragma once

#include "import/etl/file.h"

// A stretch of one CPU's records that is missing. Its end is ETL_FARTHEST_NS if no record follows.
struct etl_gap {
	int64_t start_ns, end_ns;
	uint16_t cpu;
	enum etl_gap_cause {
		GAP_NONE,
		GAP_DROPPED,
		GAP_OVERWRITTEN,
		GAP_CUT,
		GAP_DAMAGED
	} cause;
};

struct etl_stream {
	VEC(struct etl_lane) lanes;
	VEC(struct etl_lane *) heap; // those that have a record, the earliest first
	VEC(struct etl_gap) gaps;    // so far
	uint64_t untimely_count;     // of records that were left out for their times
	bool has_started;
};

// Starts from a zeroed stream, and borrows the files.
bool etl_stream_open(struct etl_stream *stream, const struct etl_file *files, size_t count, struct error *err);

// Valid until the next call; NULL at the end.
const struct etl_record *etl_stream_next(struct etl_stream *stream);

void etl_stream_cleanup(struct etl_stream *stream);
