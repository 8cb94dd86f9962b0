#include "trace/vm_history.h"

struct vm_step {
	int64_t time_ns;
	uint32_t change, space;
	bool allocates;
};

// Another thread can be given a range before the call that freed it has returned. So a call frees as it begins, and
// allocates as it ends.
void vm_history_add(struct vm_history *history, const struct vm_change_event *change, uint32_t space)
{
	vec_push(&history->changes, *change);
	if (change->old_size || change->old_address)
		vec_push(&history->steps, (struct vm_step){vm_change_start_ns(change), history->changes.count, space});
	if (change->size)
		vec_push(&history->steps, (struct vm_step){change->time_ns, history->changes.count, space, true});
}

static int compare_steps(const void *left, const void *right)
{
	const struct vm_step *a = left, *b = right;
	if (a->time_ns != b->time_ns)
		return COMPARE(a->time_ns, b->time_ns);
	return a->change != b->change ? COMPARE(a->change, b->change) : a->allocates - b->allocates;
}

static void inherit(const struct vm_history *history, struct vm_change_event *change, uint32_t space)
{
	const struct piece *piece = lifetimes_find(&history->lifetimes, space, change->old_address);
	if (!piece)
		return;
	const struct vm_change_event *old = vm_history_change(history, piece->made_by);
	change->kind = old->kind;
	change->protection = old->protection;
	change->path = old->path;
	change->offset = vm_change_offset_at(old, change->old_address);
}

static void take_step(struct vm_history *history, const struct vm_step *step)
{
	struct vm_change_event *change = vm_history_change(history, step->change);
	if (step->allocates) {
		lifetimes_allocate(&history->lifetimes, (struct extent){change->address, change->size, step->space},
		                   step->change);
		return;
	}
	if (change->size && !change->kind)
		inherit(history, change, step->space);
	lifetimes_free(&history->lifetimes, (struct extent){change->old_address, change->old_size, step->space},
	               step->change);
}

void vm_history_replay(struct vm_history *history)
{
	vec_sort(&history->steps, compare_steps);
	VEC_FOR(step, &history->steps)
		take_step(history, step);
	lifetimes_sort(&history->lifetimes);
}

void vm_history_cleanup(struct vm_history *history)
{
	vec_free(&history->changes);
	vec_free(&history->steps);
	lifetimes_cleanup(&history->lifetimes);
}
