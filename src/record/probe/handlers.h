// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The handlers that each CPU is in, innermost last. They give the ring its `interrupt`, and are timed and recorded if
// the source `interrupts` is on. The kernel's own count of them is out of reach where it has no data symbols.
//
// An interrupt can come at any point here, and leaves everything as it found it, but for `handled_ns`.
#pragma once

#include "record/probe/kernel_interrupts.h"
#include "record/probe/stack.h"

// What a sampling timer has interrupted: no other handler runs with interrupts on.
PROBE_INLINE bool is_in_softirq(const struct ring *ring)
{
	return ring->handler_depth && ring->handlers[0].kind == HANDLER_SOFTIRQ;
}

// The function of the kernel's sampling timers, once a sample has shown it. They are left out, with the interrupts that
// serve nothing else: a thousand a second on each CPU, idle or not, would drown the rest and fill a flight recorder.
MAPPED_ARRAY(interrupts_sampler, sizeof(__u64), 1);

PROBE_INLINE __u64 *sampler_function(void)
{
	__u32 first = 0;
	return bpf_map_lookup_elem(&interrupts_sampler, &first);
}

// For a sampling timer's probe. Returns whether it has interrupted a softirq.
PROBE_INLINE bool handlers_note_sample(void)
{
	const struct ring *ring = SOURCE_IS_ON(interrupts) ? ring_of(bpf_get_smp_processor_id()) : NULL;
	if (!ring || !ring->handler_depth)
		return false;
	const struct running_handler *timer = &ring->handlers[(ring->handler_depth - 1) % MOST_NESTED_HANDLERS];
	__u64 *sampler = sampler_function();
	if (sampler && !*sampler && timer->kind == HANDLER_HRTIMER)
		*sampler = timer->function;
	return is_in_softirq(ring);
}

PROBE_INLINE __u64 handled_ns(const struct ring *ring)
{
	return *(const volatile __u64 *)&ring->handled_ns;
}

// Returns the handler if it is to be recorded.
PROBE_INLINE struct running_handler *handler_enter(enum handler_kind kind, __u64 key, enum cpu_context shown)
{
	struct ring *ring = ring_of(bpf_get_smp_processor_id());
	if (!ring)
		return NULL;
	// Nothing but a thread lies under a softirq.
	__u32 depth = kind == HANDLER_SOFTIRQ ? 0 : ring->handler_depth % MOST_NESTED_HANDLERS;
	ring->handler_depth = depth + 1;
	barrier();
	struct running_handler *handler = &ring->handlers[depth];
	handler->key = key;
	handler->kind = kind;
	handler->outer_context = depth ? ring->interrupt : 0;
	handler->function = handler->start_ns = 0;
	handler->ran_sampler = false;
	ring->interrupt = shown;
	if (!SOURCE_IS_ON(interrupts) || (config.scoped && !in_scope(bpf_get_current_task_btf())))
		return NULL;
	handler->handled_ns = handled_ns(ring);
	handler->start_ns = bpf_ktime_get_boot_ns();
	if (handler->handled_ns != handled_ns(ring)) {
		handler->handled_ns = handled_ns(ring);
		handler->start_ns = bpf_ktime_get_boot_ns();
	}
	return handler;
}

// The stack of what was interrupted. Its kernel half lies on two stacks, so it is never learned.
PROBE_INLINE void plan_interrupted_stack(struct stack_plan *plan, __u32 cpu, const struct ring *ring)
{
	struct subject subject = subject_of(bpf_get_current_task_btf());
	plan->kernel_half =
	        has_room_for_copy(ring, sizeof(struct kernel_walk), SAMPLE_COPY_EIGHTHS) ? HALF_FOLLOWS : HALF_LOST;
	if (is_recorder(subject.task))
		plan->user_half = HALF_ABSENT;
	else
		plan_user_half(plan, cpu, &subject);
}

PROBE_INLINE void handler_write(__u64 *context, struct ring *ring, __u32 cpu, const struct running_handler *handler,
                                enum handler_kind kind, bool with_stack)
{
	struct stack_plan plan = {0};
	if (with_stack)
		plan_interrupted_stack(&plan, cpu, ring);
	__u32 own_bytes =
	        kind == HANDLER_DEVICE ? sizeof(struct device_interrupt_record) : sizeof(struct interrupt_record);
	bool has_interrupts_on = kind == HANDLER_SOFTIRQ || kind == HANDLER_TIMER || kind == HANDLER_TASKLET;
	__u64 handled_before_ns = handled_ns(ring), before_ns = has_interrupts_on ? bpf_ktime_get_boot_ns() : 0;
	struct reservation reserved;
	struct interrupt_record *record =
	        record_begin(ring, RECORD_INTERRUPT, planned_bytes(&plan, own_bytes), &reserved);
	if (!record)
		return;
	// If it ended later than the records behind its own, the recorder would move them all to its end.
	if (before_ns && *(volatile __u64 *)&ring->head != reserved.position + reserved.size_bytes) {
		record->head.time_ns = before_ns;
	} else if (handled_before_ns != handled_ns(ring)) {
		handled_before_ns = handled_ns(ring);
		record->head.time_ns = bpf_ktime_get_boot_ns();
	}
	record->elapsed_ns = record->head.time_ns - handler->start_ns;
	record->own_ns = record->elapsed_ns - at_most(handled_before_ns - handler->handled_ns, record->elapsed_ns);
	__sync_fetch_and_add(&ring->handled_ns, record->own_ns);
	record->head.tid = bpf_get_current_pid_tgid();
	record->head.detail = kind;
	record->function = handler->function;
	record->key = handler->key;
	if (kind == HANDLER_DEVICE) {
		const struct irqaction___handlers *action = (void *)context[1];
		record->function = (__u64)BPF_CORE_READ(action, handler);
		bpf_probe_read_kernel_str(((struct device_interrupt_record *)record)->name, HANDLER_NAME_BYTES,
		                          BPF_CORE_READ(action, name));
	}
	if (with_stack)
		write_stack(&plan, context, cpu, &record->head, &reserved, own_bytes);
	record_end(&record->head, &reserved);
}

PROBE_INLINE bool is_handler(const struct running_handler *handler, enum handler_kind kind, __u64 key)
{
	return handler->kind == kind && handler->key == key;
}

// For a handler that is ending at `depth`.
PROBE_INLINE bool only_sampled(struct ring *ring, const struct running_handler *handler, enum handler_kind kind,
                               __u32 depth)
{
	if (kind == HANDLER_VECTOR)
		return handler->ran_sampler && handler->handled_ns == handled_ns(ring);
	const __u64 *sampler = kind == HANDLER_HRTIMER ? sampler_function() : NULL;
	if (!sampler || *sampler != handler->function)
		return false;
	ring->handlers[(depth - 1) % MOST_NESTED_HANDLERS].ran_sampler = true;
	return true;
}

// The kernel skips a probe that interrupts itself, so this may have no entry, or have one above it that has ended.
PROBE_INLINE int handler_leave(__u64 *context, enum handler_kind kind, bool with_stack)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct ring *ring = ring_of(cpu);
	if (!ring || !ring->handler_depth)
		return 0;
	__u32 depth = kind == HANDLER_SOFTIRQ ? 0 : ring->handler_depth - 1;
	if (depth && !is_handler(&ring->handlers[depth % MOST_NESTED_HANDLERS], kind, context[0]))
		depth--;
	OPAQUE(depth);
	const struct running_handler *handler = &ring->handlers[depth % MOST_NESTED_HANDLERS];
	if (!is_handler(handler, kind, context[0]))
		return 0;
	if (SOURCE_IS_ON(interrupts) && handler->start_ns && !only_sampled(ring, handler, kind, depth))
		handler_write(context, ring, cpu, handler, kind, with_stack);
	ring->interrupt = handler->outer_context;
	barrier();
	ring->handler_depth = depth;
	return 0;
}

// Defines the program NAME_leave and its twin NAME_stack, of which context.c keeps one: some kernels verify even the
// functions that only dead code calls. They come before the entry's program, so that they are attached first.
#define HANDLER_EXITS(name, tracepoint, kind) \
	SEC("raw_tp/" tracepoint) int name##_leave(__u64 *context) \
	{ \
		return handler_leave(context, kind, false); \
	} \
	SEC("raw_tp/" tracepoint) int name##_stack(__u64 *context) \
	{ \
		return handler_leave(context, kind, true); \
	}
