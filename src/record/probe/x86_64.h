// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What probes need to know of the processor.
#pragma once

#include "record/probe/ring.h"

PROBE_INLINE __u64 read_user_word(__u64 address)
{
	__u64 word;
	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

// A number that no other address space ever has.
PROBE_INLINE __u64 address_space_id(const struct mm_struct *mm)
{
	return mm->context.ctx_id;
}

// The C library keeps a thread's control block just above its stack.
PROBE_INLINE __u64 thread_pointer(const struct task_struct *task)
{
	return task->thread.fsbase;
}

// Negative if the thread entered the kernel by an interrupt or a fault.
PROBE_INLINE int system_call_number(const struct pt_regs *regs)
{
	return (int)regs->orig_ax;
}

PROBE_INLINE bool is_32_bit(const struct pt_regs *regs)
{
	enum {
		USER32_CS = 0x23
	};
	// The member is a long in some kernels and a short in others, and libbpf can only resize a load of all of it.
	__u64 cs = regs->cs;
	OPAQUE(cs);
	return (__u16)cs == USER32_CS;
}

PROBE_INLINE void save_registers(const struct pt_regs *regs, __u64 *out)
{
	out[0] = regs->ax;
	out[1] = regs->dx;
	out[2] = regs->cx;
	out[3] = regs->bx;
	out[4] = regs->si;
	out[5] = regs->di;
	out[6] = regs->bp;
	out[7] = regs->sp;
	out[8] = regs->r8;
	out[9] = regs->r9;
	out[10] = regs->r10;
	out[11] = regs->r11;
	out[12] = regs->r12;
	out[13] = regs->r13;
	out[14] = regs->r14;
	out[15] = regs->r15;
	out[16] = regs->ip;
}

struct uprobe_task {
	void *active_uprobe;
	unsigned long vaddr, xol_vaddr;
} __attribute__((preserve_access_index));

struct task_struct___probed {
	struct uprobe_task *utask; // set once the thread has hit a uprobe
} __attribute__((preserve_access_index));

PROBE_INLINE const struct uprobe_task *uprobe_task_of(const struct task_struct *task)
{
	const struct task_struct___probed *probed = (const void *)task;
	return bpf_core_field_exists(probed->utask) ? BPF_CORE_READ(probed, utask) : NULL;
}

// A thread that hits a uprobe stands just past the breakpoint for a while, and then may run a copy of the instruction
// somewhere else. Unwind tables describe neither.
PROBE_INLINE void see_through_uprobe(const struct task_struct *task, struct user_state *state)
{
	enum {
		LONGEST_INSTRUCTION_BYTES = 15,
		BREAKPOINT = 0xcc
	};
	const struct uprobe_task *stepping = uprobe_task_of(task);
	state->may_be_past_breakpoint = false;
	if (!stepping)
		return;
	__u64 *ip = &state->registers[USER_IP], done_bytes = *ip - BPF_CORE_READ(stepping, xol_vaddr);
	__u8 before;
	bpf_probe_read_user(&before, sizeof(before), (void *)(*ip - 1));
	if (BPF_CORE_READ(stepping, active_uprobe) && done_bytes <= LONGEST_INSTRUCTION_BYTES)
		*ip = BPF_CORE_READ(stepping, vaddr) + done_bytes;
	else
		state->may_be_past_breakpoint = before == BREAKPOINT;
}

// The registers that a sample interrupted. Their layout is fixed, as part of the interface to perf event programs.
struct sample_context {
	__u64 general[16];
	__u64 ip;
	__u64 rest[4];
	__u64 period, address;
};

// What the error code of a page fault says.
enum {
	FAULT_CODE_PRESENT = 1,
	FAULT_CODE_WRITE = 2,
	FAULT_CODE_EXECUTE = 16
};
