// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The resident size of processes. A sweep over the tasks reports those that have changed, and an exit reports the peak.
#include "record/probe/kernel_usage.h"
#include "record/probe/records/counters.h"
#include "record/probe/x86_64.h"

enum {
	MEMORY_SLOTS = 16384
};

// A hash of what was last reported, by process id. Two processes that share a slot are only reported more often.
MAPPED_ARRAY(memory_reported, sizeof(__u64), MEMORY_SLOTS);

// The kernel's own estimate, which lacks what each CPU or thread has yet to hand in and so can be negative.
#define MEMORY_PAGES(mm, kind) \
	({ \
		const struct mm_struct___usage *split = (const void *)(mm); \
		const struct mm_struct___atomic *whole = (const void *)(mm); \
		long long pages = 0; \
		if (bpf_core_field_exists(split->rss_stat[kind].count)) \
			pages = BPF_CORE_READ(split, rss_stat[kind].count); \
		else if (bpf_core_field_exists(whole->rss_stat.count[kind].counter)) \
			pages = BPF_CORE_READ(whole, rss_stat.count[kind].counter); \
		pages < 0 ? 0 : pages; \
	})

PROBE_INLINE int memory_report(struct task_struct *task, enum occasion occasion)
{
	struct mm_struct *mm = task->mm;
	struct memory_record read = {0};
	__u64 check = 0;
	if (mm && occasion != AT_EXEC) {
		read.anonymous = MEMORY_PAGES(mm, PAGES_ANONYMOUS);
		read.resident = read.anonymous + MEMORY_PAGES(mm, PAGES_FILE) + MEMORY_PAGES(mm, PAGES_SHARED);
		read.swapped = MEMORY_PAGES(mm, PAGES_SWAPPED);
		read.peak = ((const struct mm_struct___usage *)mm)->hiwater_rss;
		read.peak = read.peak > read.resident ? read.peak : read.resident;
		check = check_add(check_add(1, address_space_id(mm)), read.resident << 32 ^ read.anonymous);
		check = check_add(check, read.peak << 32 ^ read.swapped);
	}
	__u32 slot = (__u32)task->tgid % MEMORY_SLOTS;
	__u64 *reported = bpf_map_lookup_elem(&memory_reported, &slot);
	if (!reported || (occasion == AT_SWEEP && *reported == check))
		return 0;
	struct ring *ring = hold_ring();
	struct reservation reserved;
	struct memory_record *record = ring ? record_begin(ring, RECORD_MEMORY, sizeof(*record), &reserved) : NULL;
	if (!record)
		return 0;
	*reported = check;
	record->head.tid = task->pid;
	record->head.detail = occasion;
	record->resident = read.resident;
	record->anonymous = read.anonymous;
	record->swapped = read.swapped;
	record->peak = read.peak;
	record->process_peak = ((const struct signal_struct___usage *)task->signal)->maxrss;
	record_end(&record->head, &reserved);
	return 0;
}

// A child of vfork has only its parent's memory.
PROBE_INLINE bool memory_is_borrowed(const struct task_struct *task)
{
	return ((const struct task_struct___usage *)task)->vfork_done;
}

SEC("iter/task")
int memory_sweep(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	if (!task)
		return 0;
	task = UNTRUSTED(task_struct, task);
	if (!speaks_for_process(task) || !in_scope(task) || !task->mm || !task->mm->start_code ||
	    memory_is_borrowed(task))
		return 0;
	return memory_report(task, AT_SWEEP);
}

SEC("tp_btf/sched_process_exec")
int memory_exec(__u64 *context)
{
	struct task_struct *task = UNTRUSTED(task_struct, (void *)context[0]);
	return in_scope(task) ? memory_report(task, AT_EXEC) : 0;
}

SEC("tp_btf/sched_process_exit")
int memory_exit(__u64 *context)
{
	struct task_struct *task = UNTRUSTED(task_struct, (void *)context[0]);
	if (task->signal->live.counter || task->flags & PF_KTHREAD || !in_scope(task) || memory_is_borrowed(task))
		return 0;
	return memory_report(task, AT_EXIT);
}
