// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Major page faults, without a probe on the way of a minor one from user mode.
#include "record/probe/fault.h"
#include "record/probe/records/faults.h"

SEC("perf_event")
int hard_faults_finish(struct sample_context *context)
{
	return fault_finish(context, FAULT_IS_HARD, WANTS_STACKS(hard_faults) || WANTS_STACKS(faults));
}

// A system call sleeps and reads files for many reasons, but seldom faults.
SEC("raw_tp/page_fault_kernel")
int hard_faults_in_kernel(__u64 *context)
{
	return fault_enter(context);
}

// Left out if `faults` is on.
SEC("raw_tp/mm_filemap_add_to_page_cache")
int hard_faults_read(__u64 *context)
{
	(void)context;
	struct task_struct *task = bpf_get_current_task_btf();
	if (UNTRUSTED(task_struct, task)->mm && in_scope(task))
		fault_note_sign(task);
	return 0;
}

// Left out if `faults` or `switches` is on.
SEC("tp_btf/sched_switch")
int hard_faults_sleep(__u64 *context)
{
	struct task_struct *prev = (void *)context[1];
	if (!(bool)context[0] && in_scope(prev))
		fault_note_switch(prev, context[3]);
	return 0;
}
