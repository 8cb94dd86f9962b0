#include "record/uprobes/open_calls.h"

struct call_stack {
	uint64_t key;
	uint32_t tgid, tid;
	VEC(struct open_call) calls; // the outermost first
};

static uint64_t key_of(const struct function_record *record)
{
	return record->stack ? check_add(check_add(1, record->tgid), record->stack) | 1ULL << 63
	                     : idmap_pair(record->tgid, record->head.tid);
}

static struct call_stack *stack_of(struct open_calls *calls, const struct function_record *record)
{
	uint32_t *id = idmap_slot(&calls->by_key, key_of(record));
	if (!*id) {
		vec_push(&calls->stacks,
		         (struct call_stack){key_of(record), record->tgid, record->stack ? 0 : record->head.tid});
		*id = calls->stacks.count;
		++*idmap_slot(&calls->stack_counts, record->tgid);
	}
	return &calls->stacks.items[*id - 1];
}

static struct open_call *innermost(const struct call_stack *stack)
{
	return stack->calls.count ? &stack->calls.items[stack->calls.count - 1] : NULL;
}

static void end_up_to(struct open_calls *calls, struct call_stack *stack, int64_t level, enum call_ending ending)
{
	for (const struct open_call *call; (call = innermost(stack)) && call->level <= level;
	     stack->calls.count--, calls->count--)
		calls->end(calls->context, call, ending);
}

// The last stack takes its place.
static void drop_stack(struct open_calls *calls, struct call_stack *stack, enum call_ending ending)
{
	end_up_to(calls, stack, INT64_MAX, ending);
	vec_free(&stack->calls);
	uint32_t *count = idmap_slot(&calls->stack_counts, stack->tgid);
	if (*count == 1)
		idmap_remove(&calls->stack_counts, stack->tgid);
	else
		--*count;
	uint64_t key = stack->key;
	*stack = calls->stacks.items[--calls->stacks.count];
	*idmap_slot(&calls->by_key, stack->key) = stack - calls->stacks.items + 1;
	idmap_remove(&calls->by_key, key);
}

static void drop_process(struct open_calls *calls, uint32_t tgid, bool with_threads, enum call_ending ending)
{
	for (size_t i = idmap_get(&calls->stack_counts, tgid) ? calls->stacks.count : 0; i--;)
		if (calls->stacks.items[i].tgid == tgid && (with_threads || !calls->stacks.items[i].tid))
			drop_stack(calls, &calls->stacks.items[i], ending);
}

// The lost hits may have been on the thread's own stack, or on any of the process's others.
static void take_loss(struct open_calls *calls, const struct function_record *record)
{
	drop_process(calls, record->tgid, false, CALL_LOST);
	uint32_t id = idmap_get(&calls->by_key, idmap_pair(record->tgid, record->head.tid));
	if (id)
		end_up_to(calls, &calls->stacks.items[id - 1], record->lost_level, CALL_LOST);
}

// A compiler may split a function in two of one name, and the first then jumps to the second.
static bool is_same_function(const struct open_call *call, const struct probed_function *function)
{
	return call->name_hash == function->name_hash;
}

static void enter(struct open_calls *calls, struct call_stack *stack, struct open_call call)
{
	if (stack->calls.count && innermost(stack)->level == call.level) {
		struct open_call *outer = innermost(stack);
		if (is_same_function(outer, call.function) && (outer->is_in_tail || call.function->code.is_reentered)) {
			outer->is_in_tail = false;
			return;
		}
		if (!outer->is_in_tail)
			end_up_to(calls, stack, call.level, CALL_UNSEEN);
	}
	call.key = ++calls->last_key;
	vec_push(&stack->calls, call);
	calls->count++;
	calls->begin(calls->context, &call);
}

static void leave(struct open_calls *calls, struct call_stack *stack, struct open_call call, enum site_effect effect)
{
	struct open_call *open = innermost(stack);
	bool is_open = open && open->level == call.level && (open->is_in_tail || is_same_function(open, call.function));
	if (is_open && effect == EFFECT_TAIL) {
		open->is_in_tail = true;
	} else if (is_open) {
		end_up_to(calls, stack, call.level, effect == EFFECT_RETURN ? CALL_RETURNED : CALL_JUMPED_AWAY);
	} else if (effect == EFFECT_RETURN) {
		end_up_to(calls, stack, call.level, CALL_UNSEEN);
		if (call.function->name)
			calls->end(calls->context, &call, CALL_NOT_BEGUN);
	}
}

static void take_hit(struct open_calls *calls, struct call_stack *stack, const struct function_record *record,
                     const struct function_plan *plan, const struct function_site *site)
{
	if (site->effect == EFFECT_CATCH || site->effect == EFFECT_LONGJMP) {
		end_up_to(calls, stack, record->level, site->effect == EFFECT_CATCH ? CALL_THREW : CALL_LONGJMPED);
		return;
	}
	const struct probed_function *function = &plan->functions.items[site->function];
	struct open_call call = {0,        record->level,       plan,
	                         function, function->name_hash, function->code.entry_is_stepped};
	end_up_to(calls, stack, record->level - 1, CALL_UNSEEN);
	if (site->is_entry)
		enter(calls, stack, call);
	enum site_effect effect = function_site_effect(plan, site, record->value);
	if (effect != EFFECT_NONE)
		leave(calls, stack, call, effect);
}

void open_calls_take(struct open_calls *calls, const struct function_record *record, const struct function_plan *plan,
                     const struct function_site *site)
{
	if (record->lost_level)
		take_loss(calls, record);
	struct call_stack *stack = stack_of(calls, record);
	if (site)
		take_hit(calls, stack, record, plan, site);
	if (!site || (!stack->tid && !stack->calls.count))
		drop_stack(calls, stack, CALL_EXITED);
	if (record->happening == FUNCTION_PROGRAM_ENDED)
		drop_process(calls, record->tgid, true, CALL_EXITED);
}

void open_calls_prune(struct open_calls *calls, bool (*is_alive)(void *context, uint32_t tgid, uint32_t tid))
{
	for (size_t i = calls->stacks.count; i--;) {
		struct call_stack *stack = &calls->stacks.items[i];
		if (!stack->calls.count || !is_alive || !is_alive(calls->context, stack->tgid, stack->tid))
			drop_stack(calls, stack, CALL_LOST);
	}
}

void open_calls_cleanup(struct open_calls *calls)
{
	VEC_FOR(stack, &calls->stacks)
		vec_free(&stack->calls);
	vec_free(&calls->stacks);
	idmap_cleanup(&calls->by_key);
	idmap_cleanup(&calls->stack_counts);
}
