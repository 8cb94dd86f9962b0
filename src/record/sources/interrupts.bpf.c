// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The handlers that `context` has no need to follow, and work items.
#include "record/probe/handlers.h"

HANDLER_EXITS(interrupts_timer, "timer_expire_exit", HANDLER_TIMER)
HANDLER_EXITS(interrupts_tasklet, "tasklet_exit", HANDLER_TASKLET)
HANDLER_EXITS(interrupts_bh_work, "workqueue_execute_end", HANDLER_TASKLET)

SEC("raw_tp/timer_expire_entry")
int interrupts_timer_enter(__u64 *context)
{
	const struct timer_list___handlers *timer = (void *)context[0];
	struct running_handler *handler = handler_enter(HANDLER_TIMER, context[0], IN_TIMER);
	if (handler)
		handler->function = (__u64)BPF_CORE_READ(timer, function);
	return 0;
}

SEC("raw_tp/tasklet_entry")
int interrupts_tasklet_enter(__u64 *context)
{
	struct running_handler *handler = handler_enter(HANDLER_TASKLET, context[0], IN_SOFTIRQ);
	if (handler)
		handler->function = context[1];
	return 0;
}

// The kernel times these itself. One can land in the middle of anything, so it gets no stack.
SEC("raw_tp/nmi_handler")
int interrupts_nmi(__u64 *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct ring *ring = ring_of(bpf_get_smp_processor_id());
	if (!ring || !in_scope(task))
		return 0;
	struct reservation reserved;
	struct interrupt_record *record = record_begin(ring, RECORD_INTERRUPT, sizeof(*record), &reserved);
	if (!record)
		return 0;
	record->head.tid = task->pid;
	record->head.detail = HANDLER_NMI;
	record->function = context[0];
	record->elapsed_ns = record->own_ns = context[1];
	__sync_fetch_and_add(&ring->handled_ns, context[1]);
	record_end(&record->head, &reserved);
	return 0;
}

PROBE_INLINE int interrupts_write_work(struct ring *ring, enum record_kind kind, __u64 function)
{
	struct task_struct *task = bpf_get_current_task_btf();
	if (!in_scope(task))
		return 0;
	struct reservation reserved;
	__u32 size_bytes = kind == RECORD_WORK_START ? sizeof(struct work_record) : offsetof(struct work_record, queue);
	struct work_record *record = record_begin(ring, kind, size_bytes, &reserved);
	if (!record)
		return 0;
	record->head.tid = task->pid;
	record->head.detail = task->nvcsw + task->nivcsw;
	record->function = function;
	if (kind == RECORD_WORK_START) {
		const struct kthread___handlers *kthread =
		        BPF_CORE_READ((struct task_struct___handlers *)task, worker_private);
		const struct worker___handlers *worker = BPF_CORE_READ(kthread, data);
		const struct workqueue_struct___handlers *queue = BPF_CORE_READ(worker, current_pwq, wq);
		bpf_probe_read_kernel_str(record->queue, sizeof(record->queue), queue->name);
	}
	record_end(&record->head, &reserved);
	return 0;
}

SEC("raw_tp/workqueue_execute_end")
int interrupts_work_end(__u64 *context)
{
	struct ring *ring = hold_ring();
	return ring && !ring->interrupt ? interrupts_write_work(ring, RECORD_WORK_END, context[1]) : 0;
}

// Newer kernels run some work in a softirq, in place of tasklets.
SEC("raw_tp/workqueue_execute_start")
int interrupts_work_start(__u64 *context)
{
	const struct work_struct___handlers *work = (void *)context[0];
	__u64 function = (__u64)BPF_CORE_READ(work, func);
	struct ring *ring = hold_ring();
	if (ring && !ring->interrupt)
		return interrupts_write_work(ring, RECORD_WORK_START, function);
	struct running_handler *handler = handler_enter(HANDLER_TASKLET, context[0], IN_SOFTIRQ);
	if (handler)
		handler->function = function;
	return 0;
}

// Left out if `switches` is on.
SEC("tp_btf/sched_switch")
int interrupts_switch(__u64 *context)
{
	const struct task_struct *prev = (void *)context[1], *next = (void *)context[2];
	if (!((prev->flags | next->flags) & WORKER_FLAG))
		return 0;
	struct ring *ring = ring_of(bpf_get_smp_processor_id());
	struct reservation reserved;
	struct record *record = ring ? record_begin(ring, RECORD_WORKER_SWITCH, sizeof(*record), &reserved) : NULL;
	if (!record)
		return 0;
	record->tid = prev->pid;
	record->detail = next->pid;
	record_end(record, &reserved);
	return 0;
}
