// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Keeps the probes of system calls from pairing one call's entry with another's exit.
//
// Some kernels can preempt such a probe, and then skip it for every other thread of that CPU until it runs again. They
// do not say for whom. But what is skipped cannot change while a thread has the CPU, so it is enough to forget the open
// call of each thread that gets or leaves a CPU on which another waits inside a probe.
#include "record/probe/call.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct task_struct___preemptible {
	unsigned short migration_disabled;
	int rcu_read_lock_nesting, trc_reader_nesting;
};

#pragma clang attribute pop

MAPPED_ARRAY(calls_cpus, sizeof(struct calls_cpu), 1); // the recorder sets the count

// Those that wait inside a probe, by id, with their CPUs.
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(key_size, sizeof(__u64));
	__uint(value_size, sizeof(__u32));
	__uint(max_entries, 4096);
} calls_waiters SEC(".maps");

MAPPED_ARRAY(calls_waiter_count, sizeof(__u64), 1);

// For a thread that is not running. Only the probes of calls, and uprobes, run with all three of these held.
PROBE_INLINE bool is_in_call_probe(struct task_struct *task)
{
	const struct task_struct___preemptible *held = (void *)task;
	if (!bpf_core_field_exists(held->migration_disabled) || !bpf_core_field_exists(held->rcu_read_lock_nesting) ||
	    !bpf_core_field_exists(held->trc_reader_nesting))
		return false;
	if (!held->migration_disabled || !held->rcu_read_lock_nesting || !held->trc_reader_nesting)
		return false;
	// The exit of sigreturn has no number either.
	return system_call_number((void *)bpf_task_pt_regs(task)) >= 0 || !uprobe_task_of(task);
}

PROBE_INLINE void forget_call(struct calls_cpu *cpu, struct task_struct *task)
{
	if (!cpu->preempted_count || task->flags & PF_KTHREAD || !calls_are_recorded(task))
		return;
	cpu->forgotten_count++;
	if (SOURCE_IS_ON(syscalls))
		syscalls_forget_call(task);
	if (SOURCE_IS_ON(file_calls))
		file_calls_forget_call(task);
	if (SOURCE_IS_ON(transfers))
		transfers_forget_call(task);
	if (SOURCE_IS_ON(vm))
		vm_forget_call(task);
}

PROBE_INLINE void count_waiter(__u32 index, __u64 *total, __s64 change)
{
	struct calls_cpu *cpu = bpf_map_lookup_elem(&calls_cpus, &index);
	if (cpu)
		__sync_fetch_and_add(&cpu->preempted_count, change);
	__sync_fetch_and_add(total, change);
}

PROBE_INLINE void end_wait(__u64 tid, __u64 *total)
{
	const __u32 *place = *total ? bpf_map_lookup_elem(&calls_waiters, &tid) : NULL;
	if (!place)
		return;
	__u32 index = *place;
	if (!bpf_map_delete_elem(&calls_waiters, &tid))
		count_waiter(index, total, -1);
}

SEC("tp_btf/sched_switch")
int calls_switch(__u64 *context)
{
	struct task_struct *prev = (void *)context[1], *next = (void *)context[2];
	__u32 index = bpf_get_smp_processor_id(), first = 0;
	struct calls_cpu *cpu = bpf_map_lookup_elem(&calls_cpus, &index);
	__u64 *total = bpf_map_lookup_elem(&calls_waiter_count, &first), prev_tid = prev->pid;
	if (!cpu || !total)
		return 0;
	forget_call(cpu, prev);
	end_wait(prev_tid, total); // its return may have gone unreported, and it may since have moved
	if (is_in_call_probe(prev) && !bpf_map_update_elem(&calls_waiters, &prev_tid, &index, BPF_NOEXIST))
		count_waiter(index, total, 1);
	end_wait(next->pid, total);
	forget_call(cpu, next);
	return 0;
}

// For where a trace ends, since the last exit of a thread that is running may have been skipped.
SEC("iter/task")
int calls_review(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	// NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the macro covers every size that a field has
	if (!task || !BPF_CORE_READ_BITFIELD(task, on_cpu))
		return 0;
	__u32 index = task->thread_info.cpu;
	struct calls_cpu *cpu = bpf_map_lookup_elem(&calls_cpus, &index);
	if (cpu)
		forget_call(cpu, task);
	return 0;
}
