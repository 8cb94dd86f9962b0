// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The usual way to write a record about the current thread, with its stack if that is wanted:
//
//	struct emission out;
//	struct my_record *record = emit_begin(&out, context, RECORD_MINE, sizeof(*record), WANTS_STACKS(mine));
//	if (!record)
//		return 0;
//	record->size = size;
//	emit_end(&out);
#pragma once

#include "record/probe/stack.h"

struct emission {
	struct stack_plan plan;
	struct reservation reserved;
	struct record *record;
	void *context;
	__u32 cpu, own_bytes;
};

// What the two that follow share. `with_kernel_half` is a constant.
PROBE_INLINE void *emit_reserve(struct emission *out, void *context, struct task_struct *task, bool with_kernel_half,
                                enum record_kind kind, __u32 own_bytes, bool with_stack)
{
	*out = (struct emission){.context = context, .cpu = bpf_get_smp_processor_id(), .own_bytes = own_bytes};
	struct ring *ring = hold_ring();
	if (!ring)
		return NULL;
	if (with_stack) {
		struct subject subject = subject_of(task);
		if (with_kernel_half) {
			out->plan.in_interrupt = ring->interrupt;
			plan_kernel_half(&out->plan, context, out->cpu, ring, &subject, kind);
		} else {
			out->plan.kernel_half = HALF_ABSENT;
		}
		plan_user_half(&out->plan, out->cpu, &subject);
	}
	return out->record = record_begin(ring, kind, planned_bytes(&out->plan, own_bytes), &out->reserved);
}

// Sets the record's time and tid. `own_bytes` is a multiple of 8: at most 2 KiB if a stack follows, and
// otherwise 16 KiB. A probe that can run in an interrupt needs the source `context`, or it gets the bystander's stack.
PROBE_INLINE void *emit_begin(struct emission *out, void *context, enum record_kind kind, __u32 own_bytes,
                              bool with_stack)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct record *record = emit_reserve(out, context, task, true, kind, own_bytes, with_stack);
	if (record)
		record->tid = !task->pid || in_scope(task) ? task->pid : TID_OUTSIDE;
	return record;
}

// The same for the current thread when it is known to be in the scope, and with only the user half of a stack: at a
// breakpoint, or a system call's entry or exit, the kernel's frames say nothing.
PROBE_INLINE void *emit_begin_user(struct emission *out, struct task_struct *task, enum record_kind kind,
                                   __u32 own_bytes, bool with_stack)
{
	struct record *record = emit_reserve(out, NULL, task, false, kind, own_bytes, with_stack);
	if (record)
		record->tid = task->pid;
	return record;
}

PROBE_INLINE void emit_end(struct emission *out)
{
	write_stack(&out->plan, out->context, out->cpu, out->record, &out->reserved, out->own_bytes);
	record_end(out->record, &out->reserved);
}
