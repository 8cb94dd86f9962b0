// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Page faults. Each ends in a perf event, one for minor faults and one for major, but all begin at the same tracepoint,
// and a probe there would cost a build half a percent. So unless all faults are wanted, one from user mode is taken to
// begin at the first sign that it is slow: the thread adds a page to the cache, or sleeps, outside any system call.
#pragma once

#include "record/probe/area.h"
#include "record/probe/records/faults.h"

struct task_struct___faults {
	int pagefault_disabled;
} __attribute__((preserve_access_index));

enum {
	FAULT_STARTS = 1 << 14
};

// By thread id. Two threads that share a place and fault at once leave one of them without a start.
struct fault_start {
	__u32 tag;
	__u32 bits; // FAULT_
	__u64 time_ns;
};

MAPPED_ARRAY(hard_faults_starts, sizeof(struct fault_start), FAULT_STARTS);

PROBE_INLINE struct fault_start *fault_start_of(const struct task_struct *task)
{
	__u32 index = (__u32)task->pid % FAULT_STARTS;
	return bpf_map_lookup_elem(&hard_faults_starts, &index);
}

// Stays the same throughout one fault, which is counted just before its perf event.
PROBE_INLINE __u32 fault_tag(const struct subject *subject, bool is_counted)
{
	const struct task_struct *task = subject->task;
	__u64 count = task->min_flt + task->maj_flt - is_counted;
	return check_add(check_add(check_add(1, task->pid), count), subject->regs->ip) >> 32;
}

// For the current thread, which is in scope.
PROBE_INLINE void fault_note_sign(struct task_struct *task)
{
	struct subject subject = subject_of(task);
	if (system_call_number(subject.regs) >= 0)
		return;
	struct fault_start *start = fault_start_of(task);
	__u32 tag = fault_tag(&subject, false);
	if (start && start->tag != tag)
		*start = (struct fault_start){tag, 0, bpf_ktime_get_boot_ns()};
}

// `state` is that of a switch.
PROBE_INLINE void fault_note_switch(struct task_struct *prev, __u32 state)
{
	enum {
		ASLEEP = 3 // interruptibly or not
	};
	if (SOURCE_IS_ON(hard_faults) && !SOURCE_IS_ON(faults) && state & ASLEEP && prev->mm)
		fault_note_sign(prev);
}

// At the tracepoints of the trap. With faults disabled, as they are for probes, it leads to nothing.
PROBE_INLINE int fault_enter(const __u64 *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	if (((struct task_struct___faults *)task)->pagefault_disabled || !in_scope(task))
		return 0;
	struct subject subject = subject_of(task);
	struct fault_start *start = fault_start_of(task);
	__u64 code = context[2];
	__u32 bits = FAULT_WAS_ENTERED | (code & FAULT_CODE_PRESENT) / FAULT_CODE_PRESENT * FAULT_ON_PRESENT_PAGE |
	             (code & FAULT_CODE_WRITE) / FAULT_CODE_WRITE * FAULT_ON_WRITE |
	             (code & FAULT_CODE_EXECUTE) / FAULT_CODE_EXECUTE * FAULT_ON_EXECUTE;
	if (start)
		*start = (struct fault_start){fault_tag(&subject, false), bits, bpf_ktime_get_boot_ns()};
	return 0;
}

PROBE_INLINE int fault_finish(struct sample_context *context, __u32 bits, bool with_stack)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 cpu = bpf_get_smp_processor_id();
	struct ring *ring = ring_of(cpu);
	if (!ring || !in_scope(task))
		return 0;
	struct subject subject = subject_of(task);
	struct fault_start start = {0}, *kept = fault_start_of(task);
	if (kept)
		start = *kept;
	__u64 address = context->address, is_its_own = start.tag == fault_tag(&subject, true);
	bool in_kernel = is_kernel_address(context->ip);
	bits |= start.bits * is_its_own | in_kernel * FAULT_IN_KERNEL;
	start.time_ns *= is_its_own;

	__u64 area = find_area(as_number(ring, subject.task->mm), address), name = 0, offset = 0;
	__u64 file = area ? AREA_WORD(area, vm_file) : 0;
	if (file) {
		name = name_file((const struct file *)file);
		offset = AREA_WORD(area, vm_pgoff) * PAGE_BYTES + address - AREA_WORD(area, vm_start);
	}
	if (area)
		bits |= file ? FAULT_IN_FILE : FAULT_IN_ANONYMOUS;

	struct stack_plan plan = {0};
	if (with_stack && !is_recorder(task)) {
		plan.kernel_half = in_kernel ? HALF_FOLLOWS : HALF_ABSENT;
		plan_user_half(&plan, cpu, &subject);
	}
	struct reservation reserved;
	struct fault_record *record =
	        record_begin(ring, RECORD_FAULT, planned_bytes(&plan, sizeof(*record)), &reserved);
	if (!record)
		return 0;
	record->head.tid = task->pid;
	record->head.detail = bits;
	record->start_ns = start.time_ns;
	record->address = address;
	record->file = name;
	record->offset = offset;
	write_stack(&plan, context, cpu, &record->head, &reserved, sizeof(*record));
	record_end(&record->head, &reserved);
	return 0;
}
