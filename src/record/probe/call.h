// SPDX-License-Identifier: MIT OR GPL-2.0-only
// For the programs that a source attaches to sys_enter and sys_exit. Such a source needs the source `calls`.
//
//	CALL_STATE(mine_calls, struct mine);
//
//	SEC("tp_btf/sys_enter") int mine_enter(__u64 *context)
//	{
//		struct call call;
//		if (!call_read(&call, context, CALLS_TRANSFER | CALLS_SOCKET))
//			return 0;
//		struct mine *state = call_state_begin(&mine_calls, &call);
//
// The arguments are still there at the exit. But an exit may have no entry: seccomp refused the call, and its result
// can then look like a success, it began before the recording, or the kernel skipped the probe. call_state_end tells,
// if the source has a function NAME_forget_call for sources/calls.bpf.c to call.
#pragma once

#include "record/probe/emit.h"
#include "record/probe/members.h"

struct call {
	struct task_struct *task;
	enum call_id id;
	bool is_32_bit;
	__u64 arguments[6]; // those of a 32-bit call are not sign-extended: cast to int where one is signed
};

// A 64-bit program can make 32-bit calls, so this is not is_32_bit.
PROBE_INLINE bool in_32_bit_call(const struct task_struct *task)
{
	enum {
		TS_COMPAT = 2
	};
	return task->thread_info.status & TS_COMPAT;
}

PROBE_INLINE bool calls_are_recorded(const struct task_struct *task)
{
	return in_scope(task) && !is_recorder(task);
}

PROBE_INLINE bool read_32_bit_arguments(struct call *call, __u64 address, __u64 count)
{
	__u32 words[6] = {};
	if (bpf_probe_read_user(words, at_most(count * sizeof(*words), sizeof(words)), (void *)address))
		return false;
#pragma unroll
	for (int i = 0; i < 6; i++)
		call->arguments[i] = words[i];
	return true;
}

PROBE_INLINE bool unpack_socketcall(struct call *call)
{
	// By the operation's number. send and recv are sendto and recvfrom without an address.
	static const struct {
		__u8 id, argument_count;
	} operations[32] = {
	        [2] = {CALL_bind, 3},      [3] = {CALL_connect, 3},    [4] = {CALL_listen, 2},
	        [5] = {CALL_accept, 3},    [8] = {CALL_socketpair, 4}, [9] = {CALL_sendto, 4},
	        [10] = {CALL_recvfrom, 4}, [11] = {CALL_sendto, 6},    [12] = {CALL_recvfrom, 6},
	        [13] = {CALL_shutdown, 2}, [16] = {CALL_sendmsg, 3},   [17] = {CALL_recvmsg, 3},
	        [18] = {CALL_accept4, 4},  [19] = {CALL_recvmmsg, 5},  [20] = {CALL_sendmmsg, 4},
	};
	__u64 operation = at_most(call->arguments[0], 31);
	call->id = operations[operation].id;
	return call->id && read_32_bit_arguments(call, call->arguments[1], operations[operation].argument_count);
}

// At an entry or an exit. False unless the call is in one of the groups, and its thread is to be recorded.
PROBE_INLINE bool call_read(struct call *call, const __u64 *context, __u32 groups)
{
	ask_not_to_be_preempted();
	const struct pt_regs *regs = (void *)context[0];
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 number = at_most((__u32)system_call_number(regs), CALL_NUMBERS - 1);
	bool is_32_bit = in_32_bit_call(task);
	const volatile struct call_class *class = &config.call_classes[0][0] + number + (is_32_bit ? CALL_NUMBERS : 0);
	if (!(class->group & groups) || !calls_are_recorded(task))
		return false;
	call->task = task;
	call->id = class->id;
	call->is_32_bit = is_32_bit;
	__u64 *arguments = call->arguments;
	if (!is_32_bit) {
		arguments[0] = regs->di, arguments[1] = regs->si, arguments[2] = regs->dx;
		arguments[3] = regs->r10, arguments[4] = regs->r8, arguments[5] = regs->r9;
		barrier(); // or the compiler would choose between members' addresses, which the verifier forbids
		return true;
	}
	const __u64 low = 0xffffffff;
	arguments[0] = regs->bx & low, arguments[1] = regs->cx & low, arguments[2] = regs->dx & low;
	arguments[3] = regs->si & low, arguments[4] = regs->di & low, arguments[5] = regs->bp & low;
	if (groups & CALLS_SOCKET && call->id == CALL_socketcall)
		return unpack_socketcall(call);
	return !(groups & CALLS_MEMORY && call->id == CALL_mmap) || read_32_bit_arguments(call, arguments[0], 6);
}

// At an exit: the return value, or minus errno. See also call_is_restart.
PROBE_INLINE __s64 call_result(const __u64 *context, bool is_32_bit)
{
	__s64 result = context[1];
	if (!is_32_bit)
		return result;
	return (__u32)result >= (__u32)-MOST_ERRNO ? (__s64)(int)result : (__s64)(__u32)result;
}

#define LOSS_COUNTS(name) MAPPED_ARRAY(name, sizeof(__u64), LOSS_COUNTERS)

// Notes whether a record with this key was kept, and returns the count for it to carry.
PROBE_INLINE __u32 count_losses(void *counts, __u64 key, bool is_kept)
{
	__u32 index = loss_counter_of(key);
	__u64 *count = bpf_map_lookup_elem(counts, &index);
	if (!count)
		return 0;
	if ((*count & 1) == is_kept)
		++*count;
	return *count;
}

// What a descriptor of the thread's refers to, or NULL. Read it with KERNEL_MEMBER.
PROBE_INLINE struct file *call_file(const struct task_struct *task, __u32 fd)
{
	const struct fdtable *table = task->files->fdt;
	if (fd >= table->max_fds)
		return NULL;
	return (struct file *)read_kernel_word((__u64)KERNEL_MEMBER(table, fd) + (__u64)fd * sizeof(void *));
}

enum file_type {
	FILE_IS_PIPE = 1,
	FILE_IS_CHARACTER_DEVICE = 2,
	FILE_IS_DIRECTORY = 4,
	FILE_IS_BLOCK_DEVICE = 6,
	FILE_IS_REGULAR = 8,
	FILE_IS_SOCKET = 12
};

// 0 for NULL.
PROBE_INLINE enum file_type file_type_of(const struct file *file)
{
	if (!file)
		return 0;
	const struct inode *inode = KERNEL_MEMBER(file, f_inode);
	return KERNEL_MEMBER(inode, i_mode) >> 12;
}

// A map that keeps a `state_type` for each thread from an entry to its exit.
#define CALL_STATE(name, state_type) \
	struct name##_slot { \
		__u64 open_call; \
		state_type state; \
	}; \
	struct { \
		__uint(type, BPF_MAP_TYPE_TASK_STORAGE); \
		__uint(map_flags, BPF_F_NO_PREALLOC); \
		__type(key, int); \
		__type(value, struct name##_slot); \
	} name SEC(".maps")

// The thread's state, which still holds what its last call left there; NULL if there is no memory for it.
PROBE_INLINE void *call_state_begin(void *map, const struct call *call)
{
	__u64 *slot = bpf_task_storage_get(map, call->task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!slot)
		return NULL;
	*slot = call->id;
	return slot + 1;
}

// NULL unless this call's entry began one.
PROBE_INLINE void *call_state_end(void *map, const struct call *call)
{
	__u64 *slot = bpf_task_storage_get(map, call->task, NULL, 0);
	if (!slot)
		return NULL;
	__u64 open_call = *slot;
	*slot = CALL_OTHER;
	return open_call == call->id ? slot + 1 : NULL;
}

PROBE_INLINE void call_state_forget(void *map, struct task_struct *task)
{
	__u64 *slot = bpf_task_storage_get(map, task, NULL, 0);
	if (slot)
		*slot = CALL_OTHER;
}

// Each keeps the thread's last entry from being paired with any exit, and from showing as under way.
PROBE_INLINE void syscalls_forget_call(struct task_struct *task);
PROBE_INLINE void file_calls_forget_call(struct task_struct *task);
PROBE_INLINE void transfers_forget_call(struct task_struct *task);
PROBE_INLINE void vm_forget_call(struct task_struct *task);
