// Turns the times that programs write into those of the probes' clock.
//
// Reading the processor's cycle counter costs a program far less than clock_gettime. Where the kernel keeps time by it,
// the recorder reads both clocks at each pass and interpolates, which follows the adjustments of NTP too.
#pragma once

#include "base/channel_layout.h"
#include "base/vec.h"

struct cycle_point {
	uint64_t ticks;
	int64_t time_ns;
	uint64_t rate; // nanoseconds for 2^32 ticks, on the way here
};

struct cycle_clock {
	enum channel_clock kind;
	VEC(struct cycle_point) points;
};

void cycle_clock_init(struct cycle_clock *clock);
void cycle_clock_cleanup(struct cycle_clock *clock);

// Reads both clocks, and forgets what only times before `read_ns` need.
void cycle_clock_update(struct cycle_clock *clock, int64_t read_ns);

// The same for a reading that the caller made.
void cycle_clock_add(struct cycle_clock *clock, uint64_t ticks, int64_t time_ns, int64_t read_ns);

// For ticks from before the last update. Those that are long past give some time that has been read, as do any that
// cannot be true.
int64_t cycle_clock_ns(const struct cycle_clock *clock, uint64_t ticks);

// Ticks between two readings, for converting many.
struct cycle_stretch {
	struct cycle_point start; // with the rate from there on
	uint64_t tick_count;
};

// The one that has `ticks`, or an empty one.
struct cycle_stretch cycle_clock_stretch(const struct cycle_clock *clock, uint64_t ticks);

static inline bool cycle_stretch_has(struct cycle_stretch stretch, uint64_t ticks)
{
	return ticks - stretch.start.ticks < stretch.tick_count;
}

static inline int64_t cycle_scale(uint64_t ticks, uint64_t rate)
{
	return (int64_t)((__uint128_t)ticks * rate >> 32);
}

static inline int64_t cycle_stretch_ns(struct cycle_stretch stretch, uint64_t ticks)
{
	return stretch.start.time_ns + cycle_scale(ticks - stretch.start.ticks, stretch.start.rate);
}
