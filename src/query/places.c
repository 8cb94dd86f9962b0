#include "query/places.h"

enum {
	WIDEST_GAP = 16, // in median gaps
	MARGIN_PARTS = 16,
	BREAK_PARTS = 25, // of a band's length, for a gap that is longer than all that it keeps
	ALL_BREAKS_PARTS = 3
};

static int compare_points(const void *left, const void *right)
{
	const struct point *a = left, *b = right;
	return a->band != b->band ? COMPARE(a->band, b->band) : COMPARE(a->value, b->value);
}

static int compare_gaps(const void *left, const void *right)
{
	return COMPARE(*(const double *)left, *(const double *)right);
}

static double gap_before(const struct point *point)
{
	return (double)((uint64_t)point->value - (uint64_t)point[-1].value);
}

struct squeeze {
	double widest, kept; // `kept` is the length of all gaps, each cut to the widest
	double break_length, length;
};

static struct squeeze plan_squeeze(const struct point *first, const struct point *end)
{
	SCOPED(vec) VEC(double) gaps = {0};
	for (const struct point *point = first + 1; point < end; point++)
		if (gap_before(point) > 0)
			vec_push(&gaps, gap_before(point));
	if (!gaps.count)
		return (struct squeeze){0};
	vec_sort(&gaps, compare_gaps);
	struct squeeze squeeze = {WIDEST_GAP * gaps.items[(gaps.count - 1) / 2]};
	VEC_FOR(gap, &gaps)
		squeeze.kept += MIN(*gap, squeeze.widest);
	double break_count = 0;
	VEC_FOR(gap, &gaps)
		break_count += *gap > squeeze.kept;
	squeeze.break_length = squeeze.kept / MAX(BREAK_PARTS, ALL_BREAKS_PARTS * break_count);
	squeeze.length = squeeze.kept + break_count * squeeze.break_length;
	return squeeze;
}

static void lay_out_band(struct point *first, struct point *end, double bottom, double height)
{
	for (; first < end && first->value == MISSING; first++)
		first->level = (uint32_t)(bottom + height / 2);
	struct squeeze squeeze = plan_squeeze(first, end);
	double margin = height / MARGIN_PARTS, along = 0;
	for (struct point *point = first; point < end; point++) {
		double gap = point == first ? 0 : gap_before(point);
		along += MIN(gap, squeeze.widest) + (gap > squeeze.kept ? squeeze.break_length : 0);
		double part = squeeze.length > 0 ? along / squeeze.length : 0.5;
		point->level = (uint32_t)(bottom + margin + part * (height - 2 * margin));
	}
}

void places_lay_out(struct points *points, uint32_t tick_count, struct place_axis *axis)
{
	vec_sort(points, compare_points);
	VEC_FOR(point, points)
		if (point == points->items || point->band != point[-1].band)
			vec_push(&axis->bands, point->band);
	struct point *first = points->items, *last = points->items + points->count;
	for (size_t band = 0; band < axis->bands.count; band++) {
		struct point *end = first;
		while (end < last && end->band == first->band)
			end++;
		double height = (double)PLACE_LEVELS / (double)axis->bands.count;
		lay_out_band(first, end, (double)band * height, height);
		first = end;
	}
	uint32_t next_level = 0;
	VEC_FOR(point, points) {
		if (point->value == MISSING || point->level < next_level)
			continue;
		vec_push(&axis->ticks, (struct place_tick){point->level, point->value});
		next_level = point->level + PLACE_LEVELS / MAX(tick_count, 1);
	}
}

void place_axis_cleanup(struct place_axis *axis)
{
	vec_free(&axis->bands);
	vec_free(&axis->ticks);
}
