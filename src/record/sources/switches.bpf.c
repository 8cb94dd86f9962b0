// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Context switches and wake-ups. Both run with interrupts off, in the thread whose stack is wanted.
#include "record/probe/stack.h"

PROBE_INLINE void write_scheduler_record(__u64 *context, struct ring *ring, __u32 cpu, enum record_kind kind, __u32 tid,
                                         __u32 other_tid, __u32 cause, bool with_stack)
{
	struct stack_plan plan = {.in_interrupt = kind == RECORD_WAKEUP && cause != IN_THREAD};
	if (WANTS_STACKS(switches) && with_stack) {
		struct subject subject = subject_of(bpf_get_current_task_btf());
		plan_kernel_half(&plan, context, cpu, ring, &subject, cause << 8 | kind);
		plan_user_half(&plan, cpu, &subject);
	}
	struct reservation reserved;
	struct scheduler_record *record = record_begin(ring, kind, planned_bytes(&plan, sizeof(*record)), &reserved);
	if (!record)
		return;
	record->head.tid = tid;
	record->head.detail = other_tid;
	record->cause = cause;
	if (kind == RECORD_SWITCH)
		record->cpu_time = ((struct task_struct *)context[1])->se.sum_exec_runtime >> CPU_TIME_SHIFT;
	write_stack(&plan, context, cpu, &record->head, &reserved, sizeof(*record));
	record_end(&record->head, &reserved);
}

PROBE_INLINE __u32 recorded_tid(const struct task_struct *task)
{
	__u32 tid = task->pid;
	return tid == TID_IDLE || in_scope(task) ? tid : TID_OUTSIDE;
}

PROBE_INLINE bool is_recorded(__u32 tid)
{
	return tid % MOST_TIDS != 0;
}

SEC("tp_btf/sched_switch")
int switches_switch(__u64 *context)
{
	struct task_struct *prev = (void *)context[1];
	__u32 prev_tid = recorded_tid(prev), next_tid = recorded_tid((void *)context[2]);
	__u32 cpu = bpf_get_smp_processor_id();
	struct ring *ring = ring_of(cpu);
	if (!ring || !is_recorded(prev_tid | next_tid))
		return 0;
	// Some kernels report a sleep for a thread that a pending signal keeps runnable.
	bool preempted = context[0];
	__u32 state = preempted || !prev->__state ? 0 : context[3];
	write_scheduler_record(context, ring, cpu, RECORD_SWITCH, prev_tid, next_tid, state,
	                       is_recorded(prev_tid) && state != TASK_DEAD);
	return 0;
}

// The idle task wakes threads only on an interrupt's behalf, and ksoftirqd is woken on the way out of an interrupt.
PROBE_INLINE enum cpu_context context_outside_handlers(__u32 tid, const struct task_struct *wakee)
{
	const __u64 ksoftirq = 0x71726974666f736bULL;
	if (wakee->flags & PF_KTHREAD && *(const __u64 *)wakee->comm == ksoftirq)
		return IN_SOFTIRQ;
	return tid == TID_IDLE ? IN_IRQ : IN_THREAD;
}

PROBE_INLINE int record_wakeup(__u64 *context)
{
	struct task_struct *wakee = (void *)context[0];
	__u32 cpu = bpf_get_smp_processor_id();
	struct ring *ring = ring_of(cpu);
	if (!ring || !in_scope(wakee))
		return 0;
	__u32 tid = recorded_tid(bpf_get_current_task_btf());
	__u32 cause = ring->interrupt ? ring->interrupt : context_outside_handlers(tid, wakee);
	write_scheduler_record(context, ring, cpu, RECORD_WAKEUP, tid, wakee->pid, cause,
	                       cause != IN_THREAD || is_recorded(tid));
	return 0;
}

SEC("tp_btf/sched_waking")
int switches_waking(__u64 *context)
{
	return record_wakeup(context);
}

SEC("tp_btf/sched_wakeup_new")
int switches_wakeup_new(__u64 *context)
{
	return record_wakeup(context);
}
