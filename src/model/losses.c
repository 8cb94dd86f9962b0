#include "model/losses.h"

#include <stdio.h>

#include "base/search.h"

struct reading {
	struct model *model;
	struct losses *losses;
};

static void add_dropped(void *context, const void *row)
{
	const struct reading *reading = context;
	const struct lost_event *event = row;
	const struct model *model = reading->model;
	int64_t from_ns = model_time(model, event->time_ns);
	struct loss loss = {
	        .from_ns = from_ns,
	        .to_ns = from_ns + (int64_t)MIN(event->duration_ns, (uint64_t)(model->end_ns - from_ns)),
	        .count = event->count && event->count <= INT64_MAX ? (int64_t)event->count : MISSING,
	        .cpu = MAX(event->cpu, -1),
	        .affects = event->affects,
	        .reason = model_string(model, event->reason),
	};
	vec_push(reading->losses, loss);
}

static void add_damaged(struct model *model, struct losses *losses, const struct trace_damage *damage)
{
	char reason[128] = "damaged file";
	if (damage->event)
		snprintf(reason, sizeof(reason), "damaged file: %.64s records", damage->event);
	struct loss loss = {
	        .from_ns = model_time(model, damage->from_ns),
	        .to_ns = model_time(model, MAX(damage->from_ns, damage->to_ns)),
	        .cpu = -1,
	        .affects = trace_damage_affects(damage),
	        .reason = model_intern(model, reason),
	};
	// Definitions, such as strings, do not count as events.
	loss.count = damage->row_count && loss.affects ? (int64_t)damage->row_count : MISSING;
	vec_push(losses, loss);
}

static int compare_losses(const void *left, const void *right)
{
	const struct loss *a = left, *b = right;
	return a->from_ns != b->from_ns ? COMPARE(a->from_ns, b->from_ns) : COMPARE(a->cpu, b->cpu);
}

bool losses_read(struct model *model, struct losses *losses, struct error *err)
{
	if (!model_each(model, EVENT_lost, add_dropped, &(struct reading){model, losses}, err))
		return false;
	VEC_FOR(damage, &model->trace->damage)
		add_damaged(model, losses, damage);
	vec_sort(losses, compare_losses);
	return true;
}

static void keep_checkpoint(void *context, const void *row)
{
	*(struct checkpoint_event *)context = *(const struct checkpoint_event *)row;
}

bool losses_last_checkpoint(const struct model *model, struct checkpoint_event *checkpoint_out, struct error *err)
{
	*checkpoint_out = (struct checkpoint_event){.time_ns = MISSING};
	return model_each(model, EVENT_checkpoint, keep_checkpoint, checkpoint_out, err);
}

// Each loss is filed under its own CPU and under ANY_CPU. They are sorted by CPU and then start.
struct gap {
	int32_t cpu;
	int64_t from_ns;
	int64_t reach_ns; // the latest end of this and the CPU's earlier gaps
};

static int compare_gaps(const void *left, const void *right)
{
	const struct gap *a = left, *b = right;
	return a->cpu != b->cpu ? COMPARE(a->cpu, b->cpu) : COMPARE(a->from_ns, b->from_ns);
}

void gaps_init(struct gaps *gaps, const struct losses *losses, uint32_t affects)
{
	*gaps = (struct gaps){0};
	VEC_FOR(loss, losses) {
		if (loss->affects & affects) {
			vec_push(&gaps->all, (struct gap){loss->cpu, loss->from_ns, loss->to_ns});
			vec_push(&gaps->all, (struct gap){ANY_CPU, loss->from_ns, loss->to_ns});
		}
	}
	vec_sort(&gaps->all, compare_gaps);
	VEC_FOR(gap, &gaps->all)
		if (gap > gaps->all.items && gap[-1].cpu == gap->cpu)
			gap->reach_ns = MAX(gap->reach_ns, gap[-1].reach_ns);
}

void gaps_cleanup(struct gaps *gaps)
{
	vec_free(&gaps->all);
}

static bool search_cpu(const struct gaps *gaps, int32_t cpu, int64_t from_ns, int64_t to_ns)
{
	struct gap end = {cpu, to_ns};
	size_t low = COUNT_BEFORE(gaps->all.count, i, compare_gaps(&gaps->all.items[i], &end) < 0);
	return low && gaps->all.items[low - 1].cpu == cpu && gaps->all.items[low - 1].reach_ns > from_ns;
}

bool gaps_search(const struct gaps *gaps, int32_t cpu, int64_t from_ns, int64_t to_ns)
{
	return from_ns < to_ns &&
	       (search_cpu(gaps, cpu, from_ns, to_ns) || (cpu != ANY_CPU && search_cpu(gaps, -1, from_ns, to_ns)));
}
