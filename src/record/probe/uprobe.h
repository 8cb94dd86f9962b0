// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What the programs behind uprobes share. They run in the thread that hit the breakpoint, with its registers as they
// were before the instruction.
#pragma once

#include "record/probe/emit.h"
#include "record/probe/records/uprobes.h"

// A child of vfork runs in its parent's memory, and so hits its breakpoints too.
PROBE_INLINE bool uprobe_is_wanted(const struct task_struct *task, union uprobe_cookie cookie)
{
	return (!cookie.tgid || cookie.tgid == (__u32)task->tgid) && in_scope(task) && !is_recorder(task);
}

// Returns 1 if it cannot be read. The bytes beyond its size are left for the recorder to drop.
__noinline int read_operand(const struct operand *operand, __u64 *value_out)
{
	if (!operand || !value_out)
		return 1;
	*value_out = 0;
	if (!operand->size_bytes)
		return 1;
	const struct pt_regs *regs = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());
	__u64 registers[OPERAND_NO_REGISTER + 1] = {};
	save_registers(regs, registers);
	__u64 sum = registers[at_most(operand->base, OPERAND_NO_REGISTER)] +
	            registers[at_most(operand->index, OPERAND_NO_REGISTER)] * operand->scale + operand->displacement;
	if (!operand->is_in_memory) {
		*value_out = sum >> operand->shift_bits;
		return 0;
	}
	return bpf_probe_read_user(value_out, at_most(operand->size_bytes, sizeof(*value_out)),
	                           (void *)(is_32_bit(regs) ? (__u32)sum : sum)) != 0;
}
