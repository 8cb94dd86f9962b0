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

SEC("tp_btf/sched_switch")
int calls_switch(__u64 *context)
{
	struct task_struct *prev = (void *)context[1], *next = (void *)context[2];
	__u32 index = bpf_get_smp_processor_id();
	struct calls_cpu *cpu = bpf_map_lookup_elem(&calls_cpus, &index);
	if (!cpu)
		return 0;
	forget_call(cpu, prev);
	cpu->preempted_count += is_in_call_probe(prev);
	if (cpu->preempted_count && is_in_call_probe(next))
		cpu->preempted_count--;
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
