// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Any tracepoint: one program copies the fields that the kernel has laid out for perf.
//
// The kernel skips such a program while another of its kind runs on the CPU, and older kernels count nothing. So a
// witness follows it on the raw tracepoint, which has no such rule, and counts the times that it did not run.
#include "record/probe/emit.h"
#include "record/probe/records/generic.h"

MAPPED_ARRAY(tracepoint_cpus, sizeof(struct tracepoint_cpu), 1);

// An interrupt is not the doing of the thread that it lands on. A recorder would feed on its own events.
PROBE_INLINE bool tracepoint_is_wanted(const struct task_struct *task, bool in_interrupt, bool from_recorders)
{
	if (in_interrupt || !task->pid)
		return !config.scoped;
	return in_scope(task) && (from_recorders || !is_recorder(task));
}

PROBE_INLINE __u32 tracepoint_size(const void *context, union tracepoint_cookie cookie)
{
	if (!cookie.last_dynamic)
		return cookie.fixed_bytes;
	__u32 place;
	bpf_probe_read_kernel(&place, sizeof(place), context + cookie.last_dynamic);
	return (place & 0xffff) + (place >> 16) + (cookie.flags & COOKIE_RELATIVE ? cookie.last_dynamic + 4 : 0);
}

// The fields do not lie on the stack. Their first word leads to registers, which say where the tracepoint's frame is.
PROBE_INLINE void tracepoint_plan_stack(struct stack_plan *plan, const void *context, __u32 cpu, struct ring *ring,
                                        struct task_struct *task, __u32 index)
{
	const struct pt_regs *regs;
	bpf_probe_read_kernel(&regs, sizeof(regs), context);
	__u64 sp = BPF_CORE_READ(regs, sp);
	struct subject subject = subject_of(task);
	// For a system call's tracepoint, older kernels give the user's registers.
	if (is_kernel_address(sp))
		plan_kernel_half(plan, (void *)sp, cpu, ring, &subject, RECORD_KINDS + index);
	else
		plan->kernel_half = HALF_ABSENT;
	plan_user_half(plan, cpu, &subject);
}

PROBE_INLINE void tracepoint_write(void *context, union tracepoint_cookie cookie, __u32 cpu, struct ring *ring,
                                   struct tracepoint_cpu *state, bool in_interrupt)
{
	enum {
		SHARED_BYTES = sizeof(struct tracepoint_record) - sizeof(struct record)
	};
	struct task_struct *task = bpf_get_current_task_btf();
	struct stack_plan plan = {.in_interrupt = in_interrupt};
	if (!tracepoint_is_wanted(task, plan.in_interrupt, cookie.flags & COOKIE_RECORDERS))
		return;
	__u64 most_bytes = WANTS_STACKS(tracepoint) ? 2000 : 8192;
	__u64 field_bytes = at_most(tracepoint_size(context, cookie) - SHARED_BYTES, most_bytes);
	__u32 own_bytes = tracepoint_record_bytes(SHARED_BYTES + field_bytes);
	if (WANTS_STACKS(tracepoint) && (plan.in_interrupt || !is_recorder(task)))
		tracepoint_plan_stack(&plan, context, cpu, ring, task, cookie.index);
	struct reservation reserved;
	struct tracepoint_record *record =
	        record_begin(ring, RECORD_TRACEPOINT, planned_bytes(&plan, own_bytes), &reserved);
	if (!record)
		return;
	record->head.tid = task->pid;
	record->head.detail = cookie.index;
	record->size_bytes = SHARED_BYTES + field_bytes;
	record->in_interrupt = plan.in_interrupt;
	bpf_probe_read_kernel(record->fields, at_most(field_bytes, most_bytes), context + SHARED_BYTES);
	write_stack(&plan, context, cpu, &record->head, &reserved, at_most(own_bytes, most_bytes + 48));
	*(volatile __u32 *)&state->is_waking = true;
	record_end(&record->head, &reserved);
	*(volatile __u32 *)&state->is_waking = false;
}

// Returning 0 would hide the event from every perf session on the machine.
SEC("tracepoint")
int tracepoint_take(void *context)
{
	union tracepoint_cookie cookie = {bpf_get_attach_cookie(context)};
	__u32 cpu = bpf_get_smp_processor_id();
	struct tracepoint_cpu *state = bpf_map_lookup_elem(&tracepoint_cpus, &cpu);
	struct ring *ring = hold_ring();
	if (!state || !ring)
		return 1;
	bool in_interrupt = ring->interrupt || cookie.flags & COOKIE_INTERRUPT;
	// The witness is skipped in an interrupt that lands on the witness itself. What that leaves must not hide a
	// miss.
	if (!in_interrupt)
		state->unwitnessed[1] = 0;
	if (state->is_on)
		tracepoint_write(context, cookie, cpu, ring, state, in_interrupt);
	// Last, so that the witness of a hit that interrupts this one does not take it for its own.
	if (cookie.flags & COOKIE_WITNESSED)
		__sync_fetch_and_add(in_interrupt ? &state->unwitnessed[1] : &state->unwitnessed[0], 1);
	return 1;
}

PROBE_INLINE int tracepoint_bear_witness(bool is_edge)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct tracepoint_cpu *state = bpf_map_lookup_elem(&tracepoint_cpus, &cpu);
	struct ring *ring = ring_of(cpu);
	if (!state || !ring || state->is_waking)
		return 0;
	bool in_interrupt = is_edge || ring->interrupt;
	__s64 *unwitnessed = in_interrupt ? &state->unwitnessed[1] : &state->unwitnessed[0];
	if (!state->is_on)
		*unwitnessed = 0;
	else if (*unwitnessed > 0)
		__sync_fetch_and_add(unwitnessed, -1);
	else if (tracepoint_is_wanted(bpf_get_current_task_btf(), in_interrupt, false))
		__sync_fetch_and_add(&state->missed, 1);
	return 0;
}

// No tracepoint has this name: the recorder chooses where these go.
SEC("raw_tp/chosen")
int tracepoint_witness(void *context)
{
	(void)context;
	return tracepoint_bear_witness(false);
}

SEC("raw_tp/chosen")
int tracepoint_witness_edge(void *context)
{
	(void)context;
	return tracepoint_bear_witness(true);
}
