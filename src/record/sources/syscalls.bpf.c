// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Every system call's entry and exit. The recorder pairs them, so that the probes need keep nothing for each thread.
#include "record/probe/call.h"

LOSS_COUNTS(syscalls_losses);

PROBE_INLINE __u32 syscalls_tag(const struct task_struct *task, const struct pt_regs *regs, __u32 losses)
{
	return at_most((__u32)system_call_number(regs), TAG_NUMBER) | (in_32_bit_call(task) ? TAG_32_BIT : 0) |
	       losses << TAG_LOSSES_SHIFT;
}

PROBE_INLINE void syscalls_forget_call(struct task_struct *task)
{
	count_losses(&syscalls_losses, task->pid, false);
}

// `tid` is the thread's id at the entry.
PROBE_INLINE int syscalls_write(struct task_struct *task, const struct pt_regs *regs, enum record_kind kind, __u32 tid,
                                __s64 result)
{
	if (!calls_are_recorded(task))
		return 0;
	bool is_entry = kind == RECORD_CALL_ENTRY;
	struct emission out;
	struct call_exit_record *record =
	        emit_begin_user(&out, task, kind, is_entry ? sizeof(record->head) : sizeof(*record),
	                        is_entry && WANTS_STACKS(syscalls));
	__u32 losses = count_losses(&syscalls_losses, tid, record);
	if (!record)
		return 0;
	record->head.tid = tid;
	record->head.detail = syscalls_tag(task, regs, losses);
	if (!is_entry)
		record->result = result;
	emit_end(&out);
	return 0;
}

// The exit comes first, so that it is attached first and no entry is left without one.
SEC("tp_btf/sys_exit")
int syscalls_exit(__u64 *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	return syscalls_write(task, (void *)context[0], RECORD_CALL_EXIT, task->pid,
	                      call_result(context, in_32_bit_call(task)));
}

// This stands for the exit of an exec that succeeds, by which time the thread may have another id.
SEC("tp_btf/sched_process_exec")
int syscalls_exec(__u64 *context)
{
	struct subject subject = subject_of(bpf_get_current_task_btf());
	return syscalls_write(subject.task, subject.regs, RECORD_CALL_EXEC, context[1], 0);
}

SEC("tp_btf/sys_enter")
int syscalls_enter(__u64 *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	return syscalls_write(task, (void *)context[0], RECORD_CALL_ENTRY, task->pid, 0);
}

SEC("iter/task")
int syscalls_list(struct bpf_iter__task *context)
{
	enum {
		ASLEEP = 3 // interruptibly or not; a stopped thread has left its call
	};
	struct task_struct *task = context->task;
	if (!task || !(task->__state & ASLEEP) || !calls_are_recorded(task))
		return 0;
	struct subject subject = subject_of(task);
	if (!has_user_half(&subject) || system_call_number(subject.regs) < 0)
		return 0;
	__u32 losses = count_losses(&syscalls_losses, task->pid, true);
	struct call_listing listing = {task->pid, syscalls_tag(task, subject.regs, losses)};
	bpf_seq_write(context->meta->seq, &listing, sizeof(listing));
	return 0;
}
