#include "query/bursts.h"

#include "base/cancel.h"
#include "base/units.h"
#include "query/timeline.h"

enum {
	MOST_GROUPS = 128, // those with the largest totals
	MOST_BUCKETS = 1 << 14,
	SHORTEST_BUCKET_NS = 8 * NS_PER_MS, // longer than the gaps between samples
};

struct group {
	uint32_t slot;
	int64_t total;
};

struct hunt {
	struct timeline timeline;
	struct range range;
	struct buckets buckets;
	VEC(struct group) groups;
	int64_t *amounts; // by group and bucket
};

static void hunt_cleanup(struct hunt *hunt)
{
	timeline_cleanup(&hunt->timeline);
	vec_free(&hunt->groups);
	free(hunt->amounts);
}

static int compare_groups(const void *left, const void *right)
{
	const struct group *a = left, *b = right;
	return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->slot, b->slot);
}

static void choose_groups(struct hunt *hunt, int64_t least)
{
	struct timeline *timeline = &hunt->timeline;
	uint32_t slot_count = timeline->groups.grouping.slot_count;
	SCOPED(mem) int64_t *totals = mem_zarray(slot_count, sizeof(*totals));
	struct strip strip;
	for (uint32_t index = 0; index < timeline->strip_count; index++) {
		timeline_read(timeline, index, &strip);
		for (uint32_t row = 0; row < strip.count; row++)
			if (strip.starts[row] != MISSING)
				totals[strip.slots[row]] = add_saturating(totals[strip.slots[row]], strip.values[row]);
	}
	for (uint32_t slot = 0; slot < slot_count; slot++)
		if (totals[slot] >= least)
			vec_push(&hunt->groups, (struct group){slot, totals[slot]});
	vec_sort(&hunt->groups, compare_groups);
	hunt->groups.count = MIN(hunt->groups.count, MOST_GROUPS);
}

static void add_row(const struct hunt *hunt, const struct strip *strip, uint32_t row, int64_t *amounts)
{
	const struct timeline *timeline = &hunt->timeline;
	unsigned shift = hunt->buckets.shift;
	int64_t start_ns = strip->starts[row];
	int64_t end_ns = MIN(strip_last_ns(timeline, strip, row) + 1, hunt->range.to_ns);
	for (int64_t from_ns = MAX(start_ns, hunt->range.from_ns), to_ns; from_ns < end_ns; from_ns = to_ns) {
		to_ns = MIN(((from_ns >> shift) + 1) << shift, end_ns);
		int64_t *amount = &amounts[(from_ns >> shift) - hunt->buckets.first];
		*amount = add_saturating(*amount, timeline->spread ? strip_amount(timeline, strip, row,
		                                                                  from_ns - start_ns, to_ns - start_ns)
		                                                   : strip->values[row]);
	}
}

static void fill_buckets(struct hunt *hunt)
{
	const struct timeline *timeline = &hunt->timeline;
	hunt->amounts = mem_zarray(hunt->groups.count * hunt->buckets.count, sizeof(*hunt->amounts));
	SCOPED(mem) int64_t **by_slot = mem_zarray(timeline->groups.grouping.slot_count, sizeof(int64_t *));
	for (size_t i = 0; i < hunt->groups.count; i++)
		by_slot[hunt->groups.items[i].slot] = hunt->amounts + i * hunt->buckets.count;
	struct strip strip;
	for (uint32_t index = 0; hunt->groups.count && index < timeline->strip_count; index++) {
		timeline_read(timeline, index, &strip);
		for (uint32_t row = 0; row < strip.count; row++)
			if (strip.starts[row] != MISSING && by_slot[strip.slots[row]])
				add_row(hunt, &strip, row, by_slot[strip.slots[row]]);
	}
}

// The run of buckets with the largest excess over the rate, by Kadane's method.
static struct burst strongest(const struct hunt *hunt, const int64_t *amounts, int64_t per_second)
{
	struct burst best = {0}, run = {0};
	double best_excess = 0, excess = 0;
	for (uint32_t i = 0; i < hunt->buckets.count; i++) {
		struct range bucket = buckets_range((struct buckets){hunt->buckets.first + i, 1, hunt->buckets.shift});
		bucket = (struct range){MAX(bucket.from_ns, hunt->range.from_ns), MIN(bucket.to_ns, hunt->range.to_ns)};
		if (excess <= 0) {
			run = (struct burst){.range = bucket};
			excess = 0;
		}
		run.range.to_ns = bucket.to_ns;
		run.amount = add_saturating(run.amount, amounts[i]);
		excess += (double)amounts[i] - (double)per_second * (double)(bucket.to_ns - bucket.from_ns) / NS_PER_S;
		if (excess > best_excess) {
			best = run;
			best_excess = excess;
		}
	}
	return best;
}

static int compare_bursts(const void *left, const void *right)
{
	const struct burst *a = left, *b = right;
	return a->amount != b->amount ? COMPARE(b->amount, a->amount) : COMPARE(a->key, b->key);
}

bool bursts_find(const struct rows *rows, const struct burst_query *query, struct bursts *bursts, struct error *err)
{
	struct range range = model_range(rows->model, rows->range);
	SCOPED(hunt) struct hunt hunt = {.range = {range.from_ns, MIN(range.to_ns, rows->model->end_ns)}};
	int64_t length_ns = hunt.range.to_ns - hunt.range.from_ns;
	if (!rows->count || length_ns <= 0)
		return true;
	struct rows unclipped = {rows->model, rows->table, .ids = rows->ids, .count = rows->count};
	SCOPED(vec) struct terms measure = {0};
	if (!terms_parse(rows->table->decl, query->measure, &measure, err) ||
	    !timeline_init(&hunt.timeline, &unclipped, query->group, measure.items->aggregate, err))
		return false;
	hunt.buckets = buckets_over(hunt.range, MIN(length_ns / SHORTEST_BUCKET_NS + 1, MOST_BUCKETS));
	choose_groups(&hunt, query->least);
	if (!cancel_check(err))
		return false;
	fill_buckets(&hunt);
	for (size_t i = 0; i < hunt.groups.count; i++) {
		struct burst burst = strongest(&hunt, hunt.amounts + i * hunt.buckets.count, query->per_second);
		if (query->group)
			burst.key = groups_step(&hunt.timeline.groups, hunt.groups.items[i].slot, 0).value;
		if (burst.amount >= query->least)
			vec_push(bursts, burst);
	}
	vec_sort(bursts, compare_bursts);
	return true;
}
