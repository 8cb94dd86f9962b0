#include "record/programs/cycle_clock.h"

#include "base/file.h"
#include "base/search.h"
#include "record/clock.h"

enum {
	READINGS = 3,           // of which the quickest counts
	SKEW_TICKS = 1 << 16,   // how far another CPU's counter may seem to be ahead
	SLEPT_NS = 10 * 1000000 // what the counter must fall behind by to show that the machine was suspended
};

void cycle_clock_init(struct cycle_clock *clock)
{
	SCOPED(buffer) struct buffer source = {0};
	file_read_path("/sys/devices/system/clocksource/clocksource0/current_clocksource", &source, 64);
	*clock = (struct cycle_clock){strcmp(buffer_text(&source), "tsc\n") ? CHANNEL_BOOTTIME : CHANNEL_CYCLES};
	cycle_clock_update(clock, 0);
}

void cycle_clock_cleanup(struct cycle_clock *clock)
{
	vec_free(&clock->points);
}

void cycle_clock_add(struct cycle_clock *clock, uint64_t ticks, int64_t time_ns, int64_t read_ns)
{
	struct cycle_point *points = clock->points.items;
	size_t count = clock->points.count;
	if (!count || ticks <= points[count - 1].ticks || time_ns < points[count - 1].time_ns) {
		// A counter can start again from 0 when the machine resumes.
		clock->points.count = 0;
		vec_push(&clock->points, (struct cycle_point){ticks, time_ns});
		return;
	}
	const struct cycle_point *last = &points[count - 1];
	uint64_t rate = ((__uint128_t)(time_ns - last->time_ns) << 32) / (ticks - last->ticks);
	int64_t expected_ns = cycle_scale(ticks - last->ticks, last->rate);
	if (last->rate && time_ns - last->time_ns > 2 * expected_ns + SLEPT_NS)
		rate = last->rate;
	size_t passed = COUNT_BEFORE(count, i, points[i].time_ns <= read_ns);
	if (passed > 1)
		memmove(points, points + passed - 1, (clock->points.count -= passed - 1) * sizeof(*points));
	vec_push(&clock->points, (struct cycle_point){ticks, time_ns, rate});
}

void cycle_clock_update(struct cycle_clock *clock, int64_t read_ns)
{
	uint64_t best = UINT64_MAX, ticks = 0;
	int64_t time_ns = 0;
	for (int reading = 0; reading < READINGS; reading++) {
		uint64_t before = channel_cycles_in_order();
		int64_t now_ns = probe_clock_ns();
		uint64_t taken = channel_cycles_in_order() - before;
		if (taken < best) {
			best = taken;
			time_ns = now_ns;
			ticks = clock->kind == CHANNEL_CYCLES ? before + taken / 2 : (uint64_t)now_ns;
		}
	}
	cycle_clock_add(clock, ticks, time_ns, read_ns);
}

struct cycle_stretch cycle_clock_stretch(const struct cycle_clock *clock, uint64_t ticks)
{
	const struct cycle_point *first = clock->points.items, *after = first + clock->points.count - 1;
	if (ticks < first->ticks || ticks >= after->ticks)
		return (struct cycle_stretch){0};
	if (ticks < after[-1].ticks)
		after = first + COUNT_BEFORE(clock->points.count, i, first[i].ticks <= ticks);
	return (struct cycle_stretch){{after[-1].ticks, after[-1].time_ns, after->rate},
	                              after->ticks - after[-1].ticks};
}

int64_t cycle_clock_ns(const struct cycle_clock *clock, uint64_t ticks)
{
	const struct cycle_point *first = clock->points.items, *after = first + clock->points.count - 1;
	if (ticks >= after->ticks)
		return ticks - after->ticks < SKEW_TICKS ? after->time_ns : 0;
	if (ticks < first->ticks)
		return first->time_ns -
		       (int64_t)MIN((uint64_t)cycle_scale(first->ticks - ticks, after->rate), first->time_ns + 0ULL);
	return cycle_stretch_ns(cycle_clock_stretch(clock, ticks), ticks);
}
