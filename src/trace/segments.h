// Opens the segments of a ring or a circular file as traces, ready to be merged. A zeroed set is empty.
#pragma once

#include "trace/merge.h"

struct segment_set {
	VEC(struct merge_source) sources; // the oldest first
	VEC(struct trace *) traces;
};

// Each adds to the set. The bytes must outlive it.
bool segment_set_add(struct segment_set *set, const void *bytes, size_t size, struct error *err);
// Leaves out the segments after number `last`, and any that were cut before they held anything.
bool segment_set_add_circle(struct segment_set *set, const void *bytes, size_t size, uint64_t last, struct error *err);

// Gives the newest segment the events of another trace, which was written with the same ids.
bool segment_set_extend(struct segment_set *set, const void *bytes, size_t size, struct error *err);

void segment_set_cleanup(struct segment_set *set);
