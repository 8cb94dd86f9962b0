#include "record/programs/program_stacks.h"

#include "base/stack_records.h"
#include "record/session.h"

enum {
	PROGRAM_MOST_STACKS = 64 * THREAD_MOST_STACKS
};

struct thread_stacks {
	uint32_t tid;
	VEC(struct thread_stack {
		uint64_t frame;
		uint32_t parent, depth;
		uint32_t in_trace;
		uint32_t generation; // of the address space that `in_trace` holds for; 0 if there is none yet
	}) all;
};

static inline struct thread_stacks *find_thread(struct program_stacks *stacks, uint32_t tid)
{
	if (stacks->last >= stacks->threads.count || stacks->threads.items[stacks->last].tid != tid)
		stacks->last = idmap_get(&stacks->by_tid, tid) - 1;
	return stacks->last < stacks->threads.count ? &stacks->threads.items[stacks->last] : NULL;
}

static size_t room_of(const struct thread_stacks *thread)
{
	return thread->all.capacity * sizeof(*thread->all.items);
}

static struct thread_stacks *add_thread(struct program_stacks *stacks, uint32_t tid)
{
	vec_push(&stacks->threads, (struct thread_stacks){tid});
	*idmap_slot(&stacks->by_tid, tid) = stacks->threads.count;
	struct thread_stacks *thread = &stacks->threads.items[stacks->threads.count - 1];
	vec_extend_to(&thread->all, THREAD_STACK_FIRST);
	stacks->stack_count += THREAD_STACK_FIRST;
	stacks->held_bytes += room_of(thread);
	return thread;
}

bool program_stacks_define(struct program_stacks *stacks, const struct transport_record *record)
{
	struct thread_stacks *thread = find_thread(stacks, record->tid);
	thread = thread ? thread : add_thread(stacks, record->tid);
	if (record->id < THREAD_STACK_FIRST || record->id > thread->all.count)
		return false;
	stacks->stack_count -= EXCHANGE(thread->all.count, record->id) - record->id;

	struct cursor rest = record->payload;
	uint64_t parent = cursor_u64(&rest);
	size_t count = rest.left / sizeof(uint64_t);
	if (parent == THREAD_STACK_NONE || parent >= record->id || record->id + count > THREAD_MOST_STACKS ||
	    thread->all.items[parent].depth + count > UNWIND_MOST_FRAMES ||
	    stacks->stack_count + count > PROGRAM_MOST_STACKS)
		return false;
	stacks->stack_count += count;
	stacks->held_bytes -= room_of(thread);
	for (; count--; parent = thread->all.count - 1)
		vec_push(&thread->all,
		         (struct thread_stack){cursor_u64(&rest), parent, thread->all.items[parent].depth + 1});
	stacks->held_bytes += room_of(thread);
	return true;
}

static uint32_t generation_of(const struct process *process)
{
	return (uint32_t)process->generation << 1 | 1;
}

static __attribute__((noinline)) void resolve(struct thread_stack *all, uint32_t id, struct session *session,
                                              const struct process *process)
{
	uint32_t chain[UNWIND_MOST_FRAMES], count = 0, generation = generation_of(process);
	for (; id >= THREAD_STACK_FIRST && all[id].generation != generation; id = all[id].parent)
		chain[count++] = id;
	uint32_t callers = id == THREAD_STACK_ENTRY     ? 0
	                   : id == THREAD_STACK_MISSING ? STACK_INCOMPLETE
	                                                : all[id].in_trace;
	while (count--) {
		struct thread_stack *stack = &all[chain[count]];
		stack->in_trace = callers = user_stacks_push(session->user_stacks, process, callers, stack->frame);
		stack->generation = generation;
	}
}

uint32_t program_stacks_get(struct program_stacks *stacks, struct session *session,
                            const struct transport_record *record, uint32_t id)
{
	const struct process *process = record->program->process;
	struct thread_stacks *thread = find_thread(stacks, record->tid);
	if (thread && id >= THREAD_STACK_FIRST && id < thread->all.count) {
		if (thread->all.items[id].generation != generation_of(process))
			resolve(thread->all.items, id, session, process);
		if (thread->all.items[id].in_trace != STACK_INCOMPLETE)
			return thread->all.items[id].in_trace;
	}
	session->lost_stacks++;
	return 0;
}

void program_stacks_end_thread(struct program_stacks *stacks, uint32_t tid)
{
	struct thread_stacks *thread = find_thread(stacks, tid);
	if (!thread)
		return;
	stacks->stack_count -= thread->all.count;
	stacks->held_bytes -= room_of(thread);
	vec_free(&thread->all);
	*thread = stacks->threads.items[--stacks->threads.count];
	if (stacks->last < stacks->threads.count)
		*idmap_slot(&stacks->by_tid, thread->tid) = stacks->last + 1;
	idmap_remove(&stacks->by_tid, tid);
}

void program_stacks_forget(struct program_stacks *stacks)
{
	VEC_FOR(thread, &stacks->threads)
		VEC_FOR(stack, &thread->all)
			stack->generation = 0;
}

void program_stacks_cleanup(struct program_stacks *stacks)
{
	VEC_FOR(thread, &stacks->threads)
		vec_free(&thread->all);
	vec_free(&stacks->threads);
	idmap_cleanup(&stacks->by_tid);
}
