// One lane over a stretch of time: as its spans if it has few, and otherwise as how much of each bucket they cover.
#pragma once

#include "query/lanes.h"

#define NO_EVENT UINT32_MAX

struct span {
	int64_t start_ns, end_ns;
	uint32_t event, state;
};

// A zeroed view is empty.
struct lane_view {
	VEC(struct span) spans;

	// NULL if it has the spans. Where rows are dense, their time may be shown up to two buckets from where it was.
	float *covered_ns;     // by state and bucket; not 0 if anything is there
	uint32_t *main_events; // by bucket, or NO_EVENT; only if the graph has labels
};

void lane_view_read(const struct lanes *lanes, const struct lane *lane, struct buckets buckets, struct lane_view *view);
void lane_view_cleanup(struct lane_view *view);

// The event that is nearest to a time, and at most `slack_ns` from it; or NO_EVENT.
uint32_t lane_pick(const struct lanes *lanes, const struct lane *lane, int64_t time_ns, int64_t slack_ns);
