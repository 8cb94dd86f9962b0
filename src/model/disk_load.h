// What a disk's requests say about each other: how many were outstanding, which kept the disk busy, and which went on
// from where another ended. It is worked out from the trace, so it counts only the requests that were recorded.
#pragma once

#include "model/model.h"

struct disk_request {
	int64_t issue_ns, end_ns; // MISSING if it was never issued, or its end was not seen
	int64_t offset, size;     // the offset is MISSING for a flush
	uint32_t disk, path;      // any ids
	bool is_merged;           // it is a later part of the request before it

	// The results, which are MISSING where they are unknown.
	int64_t depth;      // other requests that the disk had when it was given this one
	int64_t busy_ns;    // the time, up to its end, for which it was the oldest that the disk had
	int64_t sequential; // whether it starts where the disk's last request ended, or the same file's
};

// The requests are in the order of their ends.
void disk_load_find(struct disk_request *requests, size_t count);
