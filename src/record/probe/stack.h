// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Records with a stack: learn, then verify.
//
// For each half, kernel and user, a probe first tries the stacks that the recorder has taught it. If the words that
// one depends on are unchanged, its id is all that the record needs. Otherwise the record carries the kernel's own
// walk, or a copy of the user stack, for the recorder to unwind and perhaps teach.
//
// The functions that are not inlined are global, so the verifier checks each once rather than once for every path.
#pragma once

#include "record/probe/go.h"

MAPPED_ARRAY(learned_kernel, sizeof(struct learned_kernel), KERNEL_SETS *KERNEL_WAYS);
MAPPED_ARRAY(learned_user, sizeof(struct learned_user), USER_SETS *USER_WAYS);

struct stack_plan {
	__u64 kernel_key, user_key;
	__u64 kernel_base; // where the kernel copy starts
	__u32 kernel_half, user_half;
	__u32 kernel_copy_bytes, user_copy_bytes, goroutine_bytes;
	bool in_system_call, in_interrupt;
};

// A thread with the registers that it had in user mode. Finding them is a call, so it is done once.
struct subject {
	struct task_struct *task;
	struct pt_regs *regs;
};

PROBE_INLINE struct subject subject_of(struct task_struct *task)
{
	return (struct subject){UNTRUSTED(task_struct, task), (struct pt_regs *)bpf_task_pt_regs(task)};
}

// Not so for the kernel's own threads and I/O workers, late in exit, or in exec between the old program and the new.
PROBE_INLINE bool has_user_half(const struct subject *subject)
{
	return !(subject->task->flags & PF_KTHREAD) && subject->task->mm && subject->task->mm->start_code &&
	       subject->regs->ip;
}

// Up to the top of the stack if that is known and near. A fiber's or signal handler's stack may be anywhere.
PROBE_INLINE __u32 user_stack_bytes(const struct subject *subject)
{
	enum {
		USUAL_BYTES = 64 << 10
	};
	__u64 sp = subject->regs->sp;
	__u64 bytes = at_most(subject->task->mm->start_stack + 8 - sp, thread_pointer(subject->task) - sp);
	return at_most(bytes <= MOST_COPY_BYTES ? (bytes + 7) & ~7 : USUAL_BYTES,
	               config.most_copy_bytes - RED_ZONE_BYTES);
}

PROBE_INLINE void plan_user_copy(struct stack_plan *plan, const struct subject *subject)
{
	__u64 most_bytes = config.most_copy_bytes - RED_ZONE_BYTES;
	union go_sizes go = {.both = find_go_stacks(thread_pointer(subject->task), subject->regs->sp, NULL)};
	__u64 bytes = at_most(go.own_bytes ? go.own_bytes : user_stack_bytes(subject),
	                      go.other_bytes ? at_most(most_bytes, MOST_SYSTEM_COPY_BYTES) : most_bytes);
	plan->user_copy_bytes = bytes & ~7;
	plan->goroutine_bytes = at_most(go.other_bytes, most_bytes - bytes) & ~7;
}

PROBE_INLINE __u32 user_copies_bytes(const struct stack_plan *plan)
{
	return plan->user_copy_bytes + plan->goroutine_bytes;
}

PROBE_INLINE __u64 as_number(struct ring *ring, const void *pointer)
{
	// The word is put back, since a probe that this one has interrupted may be about to read it.
	volatile __u64 *word = &ring->pointer_as_number;
	__u64 before = *word;
	*word = (__u64)pointer;
	__u64 number = *word;
	*word = before;
	return number;
}

PROBE_INLINE __u64 read_kernel_word(__u64 address)
{
	if (config.direct_kernel_reads) {
		// Any structure will do that starts with a word.
		const struct pt_regs *word = bpf_rdonly_cast((void *)address, config.type_ids.pt_regs);
		return word->r15;
	}
	__u64 word;
	bpf_probe_read_kernel(&word, sizeof(word), (void *)address);
	return word;
}

__noinline int kernel_stack_matches(__u32 index, __u64 key, __u64 base)
{
	const struct learned_kernel *learned = bpf_map_lookup_elem(&learned_kernel, &index);
	if (!learned)
		return 0;
	__u32 id = *(const volatile __u32 *)&learned->id;
	__u64 check = check_start(key, id);
	for (__u64 i = 1; i < KERNEL_SLOTS && i < learned->slot_count; i++)
		check = check_add(check, read_kernel_word(base + learned->slots[i]));
	return check == learned->check ? (int)id : 0;
}

__noinline int find_kernel_stack(__u64 key, __u64 base, __u32 stack_bytes)
{
	__u32 first = learned_set(key, KERNEL_SETS, KERNEL_WAYS);
	for (__u32 way = 0; way < KERNEL_WAYS; way++) {
		__u32 index = first + way;
		const struct learned_kernel *learned = bpf_map_lookup_elem(&learned_kernel, &index);
		if (!learned || learned->key != key || learned->slots[0] >= stack_bytes ||
		    read_kernel_word(base + learned->slots[0]) != learned->outermost)
			continue;
		int id = kernel_stack_matches(first + way, key, base);
		if (id)
			return id;
	}
	return HALF_FOLLOWS;
}

// The verifier goes through every turn of a loop, in every probe. Two short loops are less work than a long one.
enum {
	SLOTS_AT_ONCE = 32
};

__noinline __u64 add_user_words(__u32 index, __u64 first, __u64 check, __u64 sp, __u64 word_mask)
{
	const struct ring *ring = ring_of(bpf_get_smp_processor_id());
	const struct learned_user *learned = bpf_map_lookup_elem(&learned_user, &index);
	if (!ring || !learned)
		return 0;
	const __u16 *slots = learned->slots + at_most(first, USER_SLOTS - SLOTS_AT_ONCE);
	__u64 count = learned->slot_count - first;
	for (__u64 i = 0; i < SLOTS_AT_ONCE && i < count; i++) {
		__u64 slot = slots[i];
		__u64 word = *(const __u64 *)(ring->scratch + slot % SCRATCH_BYTES);
		check = check_add(check, (word - sp * (slot / SLOT_RELATIVE)) & word_mask);
	}
	return check;
}

// The hash of the words that an entry lists, or 0 if they cannot be read or another probe has used the scratch space.
__noinline __u64 check_user_words(__u32 cpu, __u32 index, __u64 check, __u64 sp, __u64 word_mask)
{
	struct ring *ring = ring_of(cpu);
	const struct learned_user *learned = bpf_map_lookup_elem(&learned_user, &index);
	if (!ring || !learned)
		return 0;
	__u32 turn = ++*(volatile __u32 *)&ring->scratch_turn;
	for (__u64 i = 0; i < USER_SEGMENTS && i < learned->segment_count; i++) {
		const struct learned_segment *segment = &learned->segments[i];
		if (bpf_probe_read_user(ring->scratch + segment->to % SCRATCH_BYTES, segment->bytes % SCRATCH_BYTES,
		                        (void *)(sp + segment->from)))
			return 0;
	}
	for (__u64 first = 0; first < USER_SLOTS && first < learned->slot_count; first += SLOTS_AT_ONCE)
		check = add_user_words(index, first, check, sp, word_mask);
	return turn == *(volatile __u32 *)&ring->scratch_turn ? check : 0;
}

__noinline int find_user_stack(__u32 cpu, __u64 key, __u64 sp, __u64 bp, __u64 word_mask)
{
	__u32 first = learned_set(key, USER_SETS, USER_WAYS);
	for (__u32 way = 0; way < USER_WAYS; way++) {
		__u32 index = first + way;
		const struct learned_user *learned = bpf_map_lookup_elem(&learned_user, &index);
		if (!learned || learned->key != key)
			continue;
		__u32 id = *(const volatile __u32 *)&learned->id;
		__u64 check = check_add(check_start(key, id), ((bp - sp) & word_mask) * learned->uses_bp);
		check = check_user_words(cpu, first + way, check, sp, word_mask);
		if (check && check == learned->check)
			return (int)id;
	}
	return HALF_FOLLOWS;
}

struct page_copy {
	__u8 *to;
	__u64 sp, bytes;
};

static long copy_page(__u32 page, const struct page_copy *copy)
{
	__u64 start = (copy->sp & -(__u64)PAGE_BYTES) + (__u64)page * PAGE_BYTES;
	__u64 done = page ? start - copy->sp : 0, end = at_most(start + PAGE_BYTES - copy->sp, copy->bytes);
	if (done >= end)
		return 1;
	bpf_probe_read_user(copy->to + at_most(done, MOST_COPY_BYTES), at_most(end - done, PAGE_BYTES),
	                    (void *)(copy->sp + done));
	return 0;
}

// One read if all the pages are there; otherwise one for each page, and those that fail are zeros.
__noinline int copy_user_stack(__u32 cpu, __u64 position, __u64 offset, __u64 sp, __u64 bytes)
{
	struct ring *ring = ring_of(cpu);
	if (!ring)
		return 0;
	struct page_copy copy = {(__u8 *)ring_at(ring, position) + at_most(offset, MOST_SYSTEM_COPY_BYTES + (8 << 10)),
	                         sp, bytes};
	if (bpf_probe_read_user(copy.to, at_most(bytes, MOST_COPY_BYTES), (void *)sp))
		bpf_loop(MOST_COPY_BYTES / PAGE_BYTES + 1, copy_page, &copy, 0);
	return 0;
}

// How much of the ring copies may fill. Samples stop first, since one wait can matter more than many samples.
enum {
	SAMPLE_COPY_EIGHTHS = 4,
	EVENT_COPY_EIGHTHS = 5
};

PROBE_INLINE bool has_room_for_copy(const struct ring *ring, __u32 bytes, __u32 eighths)
{
	return ring_used_bytes(ring) + bytes <= (__u64)config.ring_bytes / 8 * eighths;
}

// Events can come at any rate, so their copies have a budget on each CPU: 250 MB or 60,000 copies a second, of which a
// tenth of a second's worth can be saved up.
__noinline int afford_copy(__u32 cpu, __u32 bytes)
{
	enum {
		NS_PER_BYTE = 4,
		LEAST_CHARGE_BYTES = 4096,
		SAVINGS_NS = 100000000
	};
	struct ring *ring = ring_of(cpu);
	__u64 now_ns = bpf_ktime_get_boot_ns();
	if (!ring || ring->copy_budget_ns > now_ns || !has_room_for_copy(ring, bytes, EVENT_COPY_EIGHTHS))
		return false;
	if (ring->copy_budget_ns < now_ns - SAVINGS_NS)
		ring->copy_budget_ns = now_ns - SAVINGS_NS;
	ring->copy_budget_ns += (__u64)NS_PER_BYTE * (bytes < LEAST_CHARGE_BYTES ? LEAST_CHARGE_BYTES : bytes);
	return true;
}

// `site` tells apart the probes, and whatever else a probe knows that goes with a different stack.
PROBE_INLINE void plan_kernel_half(struct stack_plan *plan, void *context, __u32 cpu, struct ring *ring,
                                   const struct subject *subject, __u32 site)
{
	struct pt_regs *regs = subject->regs;
	__u64 base = as_number(ring, context), top = as_number(ring, regs);
	__u64 bytes = base >= (__u64)subject->task->stack && base < top ? top - base : PAGE_BYTES - base % PAGE_BYTES;
	// The kernel moves a system call's frames by a random distance. Elsewhere the depth is a good key.
	__u64 place = bytes << 32;
	if (!plan->in_interrupt && !(subject->task->flags & PF_KTHREAD) && regs->ip && system_call_number(regs) >= 0) {
		plan->in_system_call = true;
		place = system_call_number(regs);
	}
	plan->kernel_key = check_add(check_add(1, site), place) | 1;
	plan->kernel_base = base;
	plan->kernel_half = find_kernel_stack(plan->kernel_key, base, bytes);
	bytes = at_most(bytes, MOST_KERNEL_COPY_BYTES) & ~7;
	if (plan->kernel_half == HALF_FOLLOWS && afford_copy(cpu, bytes))
		plan->kernel_copy_bytes = bytes;
	else if (plan->kernel_half == HALF_FOLLOWS &&
	         !has_room_for_copy(ring, sizeof(struct kernel_walk), EVENT_COPY_EIGHTHS))
		plan->kernel_half = HALF_LOST;
}

// Threads of one pool have stacks at different addresses but the same offsets in a page, so they share what is learned.
PROBE_INLINE void plan_user_half(struct stack_plan *plan, __u32 cpu, const struct subject *subject)
{
	if (plan->in_interrupt || !has_user_half(subject)) {
		plan->user_half = HALF_ABSENT;
		return;
	}
	struct pt_regs *regs = subject->regs;
	__u64 sp = regs->sp;
	plan->user_key =
	        check_add(check_add(check_add(1, address_space_id(subject->task->mm)), regs->ip), sp % PAGE_BYTES) | 1;
	plan->user_half = find_user_stack(cpu, plan->user_key, sp, regs->bp, is_32_bit(regs) ? 0xffffffff : ~0ULL);
	if (plan->user_half != HALF_FOLLOWS)
		return;
	plan_user_copy(plan, subject);
	if (!afford_copy(cpu, user_copies_bytes(plan)))
		plan->user_half = HALF_LOST;
}

// The size of a record whose own fields take `own_bytes`.
PROBE_INLINE __u32 planned_bytes(const struct stack_plan *plan, __u32 own_bytes)
{
	if (plan->kernel_half == HALF_FOLLOWS)
		own_bytes += sizeof(struct kernel_walk) + plan->kernel_copy_bytes;
	if (plan->user_half == HALF_FOLLOWS)
		own_bytes += sizeof(struct user_copy) + user_copies_bytes(plan);
	return own_bytes;
}

PROBE_INLINE void save_user_state(const struct subject *subject, struct user_state *state)
{
	save_registers(subject->regs, state->registers);
	state->is_32_bit = is_32_bit(subject->regs);
	see_through_uprobe(subject->task, state);
}

// Fills in a user_copy that has its key and its sizes.
__noinline int write_user_half(__u32 cpu, __u64 position, __u64 offset)
{
	struct ring *ring = ring_of(cpu);
	if (!ring)
		return 0;
	struct user_copy *copy = ring_at(ring, position) + at_most(offset, 8 << 10);
	struct user_state *state = &copy->state;
	struct subject subject = subject_of(bpf_get_current_task_btf());
	save_user_state(&subject, state);
	offset += sizeof(*copy);
	copy_user_stack(cpu, position, offset - RED_ZONE_BYTES, state->registers[USER_SP] - RED_ZONE_BYTES,
	                state->stack_bytes + RED_ZONE_BYTES);
	if (!state->goroutine.stack_bytes)
		return 0;
	// Probes have little room on their own stacks, so the plan did not keep where it is.
	state->goroutine.address = state->goroutine.ip = 0;
	find_go_stacks(thread_pointer(subject.task), state->registers[USER_SP], &state->goroutine);
	copy_user_stack(cpu, position, offset + state->stack_bytes, state->goroutine.address,
	                state->goroutine.stack_bytes);
	return 0;
}

PROBE_INLINE void write_stack(const struct stack_plan *plan, void *context, __u32 cpu, struct record *record,
                              const struct reservation *reserved, __u64 offset)
{
	record->kernel_half = plan->kernel_half;
	record->user_half = plan->user_half;
	if (plan->kernel_half == HALF_FOLLOWS) {
		struct kernel_walk *walk = (void *)record + offset;
		long frame_bytes = bpf_get_stack(context, walk->frames, sizeof(walk->frames), 0);
		__u64 copy_bytes = at_most(plan->kernel_copy_bytes, MOST_KERNEL_COPY_BYTES);
		walk->key = plan->kernel_key;
		walk->frame_count = (frame_bytes & ~(frame_bytes >> 63)) >> 3;
		walk->copy_bytes = copy_bytes;
		walk->in_system_call = plan->in_system_call;
		walk->in_interrupt = plan->in_interrupt;
		bpf_probe_read_kernel(walk->copy, copy_bytes, (void *)plan->kernel_base);
		offset += sizeof(*walk) + copy_bytes;
	}
	if (plan->user_half == HALF_FOLLOWS) {
		struct user_copy *copy = (void *)record + offset;
		copy->key = plan->user_key;
		copy->state.stack_bytes = plan->user_copy_bytes;
		copy->state.goroutine.stack_bytes = plan->goroutine_bytes;
		write_user_half(cpu, reserved->position, offset);
	}
}
