// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Context switches, wake-ups, priorities, migrations and throttling. All run with interrupts off, and the first two in
// the thread whose stack is wanted.
#include "record/probe/fault.h"
#include "record/probe/records/scheduling.h"
#include "record/probe/throttle.h"

struct task_struct___switches {
	int normal_prio;
	const struct cpumask *cpus_ptr;
} __attribute__((preserve_access_index));

PROBE_INLINE void describe_priority(const struct task_struct *task, struct priority *priority)
{
	priority->effective = task->prio;
	priority->base = ((const struct task_struct___switches *)task)->normal_prio;
	priority->of_nice = task->static_prio;
	priority->policy = task->policy;
}

// The thread that has just sent a packet to this machine. The softirq that delivers it runs at once, on that thread,
// and its stack does not tell it from one that has landed on a bystander.
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
	__uint(max_entries, 1);
} switches_sender SEC(".maps");

PROBE_INLINE __u32 *sender_here(void)
{
	__u32 first = 0;
	return bpf_map_lookup_elem(&switches_sender, &first);
}

SEC("raw_tp/netif_rx")
int switches_send(__u64 *context)
{
	(void)context;
	const struct ring *ring = ring_of(bpf_get_smp_processor_id());
	__u32 *sender = sender_here();
	if (ring && sender && !ring->interrupt)
		*sender = bpf_get_current_pid_tgid();
	return 0;
}

SEC("raw_tp/softirq_exit")
int switches_delivered(__u64 *context)
{
	enum {
		RECEIVING_SOFTIRQ = 3
	};
	__u32 *sender = (__u32)context[0] == RECEIVING_SOFTIRQ ? sender_here() : NULL;
	if (sender)
		*sender = 0;
	return 0;
}

PROBE_INLINE bool is_sender(void)
{
	const __u32 *sender = sender_here();
	return sender && *sender && *sender == (__u32)bpf_get_current_pid_tgid();
}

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
	__u32 own_bytes = kind == RECORD_SWITCH ? sizeof(struct switch_record) : sizeof(struct scheduler_record);
	struct scheduler_record *record = record_begin(ring, kind, planned_bytes(&plan, own_bytes), &reserved);
	if (!record)
		return;
	record->head.tid = tid;
	record->head.detail = other_tid;
	record->cause = cause;
	if (kind == RECORD_WAKEUP && ring->interrupt == IN_SOFTIRQ && is_sender())
		record->cause |= WOKEN_BY_SENDER;
	if (kind == RECORD_SWITCH) {
		const struct task_struct *prev = (void *)context[1];
		record->cpu_time = prev->se.sum_exec_runtime >> CPU_TIME_SHIFT;
		describe_priority(prev, &((struct switch_record *)record)->prev);
		describe_priority((void *)context[2], &((struct switch_record *)record)->next);
	}
	write_stack(&plan, context, cpu, &record->head, &reserved, own_bytes);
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
	if (is_recorded(prev_tid))
		fault_note_switch(prev, state);
	write_scheduler_record(context, ring, cpu, RECORD_SWITCH, prev_tid, next_tid, state,
	                       is_recorded(prev_tid) && state != TASK_DEAD);
	if (!state && is_recorded(prev_tid) && is_throttled(prev))
		throttle_write(as_number(ring, prev));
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
	if (!throttles_threads() && is_throttled(wakee))
		throttle_write(as_number(ring, wakee));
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

// Comes just before the change. Without a donor, the thread goes back to its own priority.
SEC("tp_btf/sched_pi_setprio")
int switches_inherit(__u64 *context)
{
	const struct task_struct *task = (void *)context[0], *donor = (void *)context[1];
	struct ring *ring = ring_of(bpf_get_smp_processor_id());
	if (!ring || !in_scope(task))
		return 0;
	struct reservation reserved;
	struct inherit_record *record = record_begin(ring, RECORD_INHERIT, sizeof(*record), &reserved);
	if (!record)
		return 0;
	int base = ((const struct task_struct___switches *)task)->normal_prio;
	// Newer verifiers ask for the first test, and older ones drop it, taking the pointer for one that is never
	// NULL.
	bool inherits = donor && as_number(ring, donor) && donor->prio < base;
	record->head.tid = task->pid;
	record->head.detail = inherits && in_scope(donor) ? donor->pid : TID_OUTSIDE;
	describe_priority(task, &record->priority);
	record->priority.effective = inherits ? donor->prio : base;
	record_end(&record->head, &reserved);
	return 0;
}

PROBE_INLINE enum migration_reason migration_reason(struct ring *ring, const struct task_struct *task, __u32 from_cpu)
{
	enum {
		WAKING = 0x200
	};
	__u64 allowed = as_number(ring, ((const struct task_struct___switches *)task)->cpus_ptr);
	if (!(read_kernel_word(allowed + from_cpu / 64 * sizeof(__u64)) >> from_cpu % 64 & 1))
		return MIGRATED_FOR_AFFINITY;
	return task->__state == WAKING ? MIGRATED_AT_WAKEUP : MIGRATED_FOR_BALANCE;
}

SEC("tp_btf/sched_migrate_task")
int switches_migrate(__u64 *context)
{
	const struct task_struct *task = (void *)context[0];
	__u32 from_cpu = task->thread_info.cpu, to_cpu = context[1];
	struct ring *ring = ring_of(bpf_get_smp_processor_id());
	if (!ring || from_cpu == to_cpu || !in_scope(task))
		return 0;
	struct reservation reserved;
	struct migration_record *record = record_begin(ring, RECORD_MIGRATION, sizeof(*record), &reserved);
	if (!record)
		return 0;
	record->head.tid = task->pid;
	record->head.detail = migration_reason(ring, task, from_cpu);
	record->from_cpu = from_cpu;
	record->to_cpu = to_cpu;
	record_end(&record->head, &reserved);
	return 0;
}
