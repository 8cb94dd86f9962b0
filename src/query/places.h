// The vertical axis of a plot of places, such as offsets on disks.
//
// What is used of a disk is a few small stretches that lie far apart, and on an even scale each would be a flat line
// whatever happened in it. So each disk gets a band, in which a gap that is much wider than most is squeezed. Order is
// kept, and a stretch without such gaps keeps an even scale.
#pragma once

#include "base/vec.h"
#include "query/rows.h"

enum {
	PLACE_LEVELS = 1 << 16
};

struct point {
	int64_t time_ns;
	int64_t value; // in a plot of places, MISSING for a row that has none
	uint32_t event, slot;
	uint32_t level; // how high it is drawn, below PLACE_LEVELS; the middle of its band if it has no value
	int64_t band;   // its value of the column that places are within
};

struct points {
	struct point *items;
	size_t count, capacity;
};

struct place_axis {
	VEC(int64_t) bands; // of equal height, from the bottom up
	VEC(struct place_tick {
		uint32_t level;
		int64_t value;
	}) ticks;
};

// Sorts the points by band and value, and gives them their levels. There is room for about `tick_count` ticks.
void places_lay_out(struct points *points, uint32_t tick_count, struct place_axis *axis);
void place_axis_cleanup(struct place_axis *axis);
