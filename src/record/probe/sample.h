// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The record of a perf event's overflow. It lands anywhere, so its stack is always copied, and the rate is its budget.
#pragma once

#include "record/probe/stack.h"

PROBE_INLINE int take_sample(struct sample_context *context, enum record_kind kind, __u32 detail, bool with_stack)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 cpu = bpf_get_smp_processor_id();
	struct ring *ring = ring_of(cpu);
	if (!ring || !task->pid || !in_scope(task))
		return 0;

	struct stack_plan plan = {0};
	if (with_stack) {
		struct subject subject = subject_of(task);
		plan.kernel_half = is_kernel_address(context->ip) ? HALF_FOLLOWS : HALF_ABSENT;
		plan.user_half = has_user_half(&subject) ? HALF_FOLLOWS : HALF_ABSENT;
		if (plan.user_half == HALF_FOLLOWS)
			plan_user_copy(&plan, &subject);
		if (!has_room_for_copy(ring, planned_bytes(&plan, 0), SAMPLE_COPY_EIGHTHS))
			plan = (struct stack_plan){.kernel_half = HALF_LOST, .user_half = HALF_LOST};
	}
	struct reservation reserved;
	struct sample_record *record = record_begin(ring, kind, planned_bytes(&plan, sizeof(*record)), &reserved);
	if (!record)
		return 0;
	record->head.tid = task->pid;
	record->head.detail = detail;
	record->ip = context->ip;
	write_stack(&plan, context, cpu, &record->head, &reserved, sizeof(*record));
	record_end(&record->head, &reserved);
	return 0;
}
