#include "model/heap_doubts.h"

#include "base/search.h"

struct reading {
	const struct model *model;
	struct heap_doubts *doubts;
};

static void add_gap(void *context, const void *event)
{
	const struct reading *reading = context;
	const struct heap_gap_event *gap = event;
	int64_t time_ns = model_time(reading->model, gap->time_ns);
	vec_push(&reading->doubts->items[model_process_id(reading->model, gap->process)],
	         (struct loss){time_ns - (int64_t)MIN(gap->before_ns, (uint64_t)time_ns),
	                       time_ns + (int64_t)MIN(gap->after_ns, (uint64_t)reading->model->end_ns)});
}

static int compare_starts(const void *left, const void *right)
{
	return COMPARE(((const struct loss *)left)->from_ns, ((const struct loss *)right)->from_ns);
}

bool heap_doubts_read(struct model *model, struct heap_doubts *doubts, struct error *err)
{
	SCOPED(vec) struct losses all = {0};
	vec_extend_to(doubts, model->processes.count);
	if (!losses_read(model, &all, err) ||
	    !model_each(model, EVENT_heap_gap, add_gap, &(struct reading){model, doubts}, err))
		return false;
	VEC_FOR(loss, &all)
		if (loss->affects & LOST_HEAP)
			vec_push(doubts->items, *loss);
	VEC_FOR(losses, doubts) {
		vec_sort(losses, compare_starts);
		for (size_t i = 1; i < losses->count; i++)
			losses->items[i].to_ns = MAX(losses->items[i].to_ns, losses->items[i - 1].to_ns);
	}
	return true;
}

static int64_t first_of(const struct losses *losses, int64_t time_ns)
{
	size_t earlier = COUNT_BEFORE(losses->count, i, losses->items[i].to_ns < time_ns);
	return earlier < losses->count ? MAX(losses->items[earlier].from_ns, time_ns) : INT64_MAX;
}

int64_t heap_doubts_first(const struct heap_doubts *doubts, uint32_t process, int64_t time_ns)
{
	int64_t any_ns = first_of(doubts->items, time_ns);
	int64_t own_ns = first_of(&doubts->items[process < doubts->count ? process : 0], time_ns);
	return MIN(any_ns, own_ns);
}

void heap_doubts_cleanup(struct heap_doubts *doubts)
{
	VEC_FOR(losses, doubts)
		vec_free(losses);
	vec_free(doubts);
}
