#include "report/export/profile.h"

#include "report/export/listing.h"

enum {
	THREAD,
	STACK,
	WEIGHT,
	OUTSTANDING
};

bool fail_for_no_stacks(const struct request *request, const struct stack_measure *measure, struct error *err)
{
	static const char *const things[] = {
	        "CPU samples", "waits", "spans", "events with stacks", "heap allocations", "mappings of memory"};
	bool is_narrowed = request->where || request->range_text || request->options[OPTION_BY];
	return fail(err, "there is nothing to export: the trace has no %s%s", things[measure->subject],
	            is_narrowed ? " that the options let through" : "; --of chooses " MEASURE_SUBJECTS);
}

static int64_t add_saturating(int64_t a, int64_t b)
{
	return a + MIN(b, INT64_MAX - a);
}

bool stack_profile_gather(const struct request *request, size_t most_in_order, struct stack_profile *profile,
                          struct error *err)
{
	const struct stack_measure *measure = &profile->measure;
	if (!stack_measure_choose(request, &profile->measure, err))
		return false;
	const char *columns[] = {"thread_key", measure->stack, measure->weight,
	                         measure->subject >= OF_HEAP ? "outstanding" : NULL};
	SCOPED(mem) char *where = stack_measure_condition(request, measure);
	SCOPED(listing) struct listing listing = {0};
	if (!listing_open(request->model, &(struct selection){measure->table, request->range, where}, columns,
	                  COUNT_OF(columns), &listing, err))
		return false;
	bool is_in_order = measure->subject <= OF_WAITS && listing.rows.count <= most_in_order;
	SCOPED(idmap) struct idmap places = {0};
	for (uint32_t row = 0; row < listing.rows.count; row++) {
		int64_t weight = measure->weight ? listing_known(&listing, WEIGHT, row) : 1;
		if (weight <= 0)
			continue;
		uint32_t thread = listing_known(&listing, THREAD, row), stack = listing_stack(&listing, STACK, row);
		uint32_t *place = idmap_slot(&places, idmap_pair(thread, is_in_order ? 0 : stack));
		if (!*place || profile->stacks.items[*place - 1].stack != stack) {
			vec_push(&profile->stacks, (struct weighed_stack){thread, stack});
			*place = profile->stacks.count;
		}
		struct weighed_stack *sum = &profile->stacks.items[*place - 1];
		int64_t live_bytes = columns[OUTSTANDING] ? listing_known(&listing, OUTSTANDING, row) : 0;
		sum->count++;
		sum->weight = add_saturating(sum->weight, weight);
		sum->live_count += live_bytes > 0;
		sum->live_bytes = add_saturating(sum->live_bytes, MAX(live_bytes, 0));
	}
	return profile->stacks.count || fail_for_no_stacks(request, measure, err);
}
