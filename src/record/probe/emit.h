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

// Sets the record's time and tid. `own_bytes` is a multiple of 8: at most 2 KiB if a stack follows, and
// otherwise 16 KiB. A probe that can run in an interrupt needs the source `context`, or it gets the bystander's stack.
PROBE_INLINE void *emit_begin(struct emission *out, void *context, enum record_kind kind, __u32 own_bytes,
                              bool with_stack)
{
	struct ring *ring = hold_ring();
	if (!ring)
		return NULL;
	struct task_struct *task = bpf_get_current_task_btf();
	*out = (struct emission){.context = context, .cpu = bpf_get_smp_processor_id(), .own_bytes = own_bytes};
	if (with_stack) {
		struct subject subject = subject_of(task);
		out->plan.in_interrupt = ring->interrupt;
		plan_kernel_half(&out->plan, context, out->cpu, ring, &subject, kind);
		plan_user_half(&out->plan, out->cpu, &subject);
	}
	out->record = record_begin(ring, kind, planned_bytes(&out->plan, own_bytes), &out->reserved);
	if (out->record)
		out->record->tid = !task->pid || in_scope(task) ? task->pid : TID_OUTSIDE;
	return out->record;
}

PROBE_INLINE void emit_end(struct emission *out)
{
	write_stack(&out->plan, out->context, out->cpu, out->record, &out->reserved, out->own_bytes);
	record_end(out->record, &out->reserved);
}
