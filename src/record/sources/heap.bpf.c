// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Calls to an allocator that the shim does not stand before.
//
// A block is known only when the call returns. The kernel's return probes would replace the return address, which
// breaks exceptions and stack walks. So the return instructions have breakpoints instead, and the one that ends a call
// is the one reached with the stack pointer that it began with.
#include "record/probe/records/heap.h"
#include "record/probe/channel.h"
#include "record/probe/uprobe.h"

struct heap_call {
	__u64 sp; // 0 outside a call
	__u64 caller;
	__u64 size;
	__u64 pointer; // the block that it resizes, or where it puts the new one
	union heap_site site;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct heap_call);
} heap_calls SEC(".maps");

PROBE_INLINE __u64 heap_read_word(const struct pt_regs *regs, __u64 address)
{
	__u64 word = 0;
	bpf_probe_read_user(&word, is_32_bit(regs) ? 4 : 8, (void *)address);
	return word;
}

PROBE_INLINE void heap_read_arguments(const struct pt_regs *regs, __u64 *arguments)
{
	arguments[0] = regs->di, arguments[1] = regs->si, arguments[2] = regs->dx;
	__u32 words[3];
	if (!is_32_bit(regs))
		return;
	bpf_probe_read_user(words, sizeof(words), (void *)(regs->sp + 4));
	arguments[0] = words[0], arguments[1] = words[1], arguments[2] = words[2];
}

__noinline int heap_emit(__u32 detail, __u64 address, __u64 size, int with_stack)
{
	struct emission out;
	struct heap_record *record = emit_begin_user(&out, bpf_get_current_task_btf(), RECORD_HEAP, sizeof(*record),
	                                             with_stack && WANTS_STACKS(heap));
	if (!record)
		return 0;
	record->head.detail = detail;
	record->block = (struct heap_block){address, size};
	emit_end(&out);
	return 0;
}

PROBE_INLINE void heap_note(union heap_site site, enum heap_op op, __u64 address, __u64 size)
{
	site.op = op;
	if (address)
		heap_emit(site.flags, address, size, op < HEAP_KEPT);
}

// An exception may have left the call that began last, and then its return address is soon overwritten.
PROBE_INLINE bool heap_is_nested(const struct heap_call *call, const struct pt_regs *regs)
{
	enum {
		MOST_ALLOCATOR_STACK_BYTES = 8 << 10
	};
	return call->sp - regs->sp - 1 < MOST_ALLOCATOR_STACK_BYTES && heap_read_word(regs, call->sp) == call->caller;
}

PROBE_INLINE void heap_enter(struct heap_call *call, const struct pt_regs *regs, union heap_site site)
{
	__u64 arguments[3];
	heap_read_arguments(regs, arguments);
	bool is_nested = heap_is_nested(call, regs);
	if (site.signature == TAKES_BLOCK) {
		if (!is_nested || call->site.signature != TAKES_BLOCK_AND_SIZE)
			heap_note(site, site.op, arguments[0], 0);
		return;
	}
	if (is_nested)
		return;
	__u64 caller = heap_read_word(regs, regs->sp);
	// A function that jumps to another keeps its name.
	if (call->sp == regs->sp && call->caller == caller && site.op == HEAP_MALLOC && call->site.op != HEAP_REALLOC)
		site.op = call->site.op;
	*call = (struct heap_call){regs->sp, caller, arguments[1], arguments[0], site};
	if (site.signature == TAKES_SIZE)
		call->size = arguments[0];
	else if (site.signature == TAKES_COUNT_AND_SIZE)
		call->size = arguments[0] * arguments[1];
	else if (site.signature == TAKES_PLACE_ALIGNMENT_AND_SIZE)
		call->size = arguments[2];
	else if (site.signature == TAKES_BLOCK_AND_SIZE && !arguments[0])
		call->site.op = HEAP_MALLOC;
	else if (site.signature == TAKES_BLOCK_AND_SIZE)
		heap_note(site, HEAP_MOVED, arguments[0], 0);
}

PROBE_INLINE void heap_return(struct heap_call *call, const struct pt_regs *regs, __u64 block)
{
	call->sp = 0;
	if (call->site.signature == TAKES_PLACE_ALIGNMENT_AND_SIZE)
		block = (__u32)block ? 0 : heap_read_word(regs, call->pointer);
	if (!block && call->size && call->site.signature == TAKES_BLOCK_AND_SIZE)
		heap_note(call->site, HEAP_KEPT, call->pointer, 0);
	else
		heap_note(call->site, call->site.op, block, call->size);
}

SEC("uprobe")
int heap_breakpoint(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	union uprobe_cookie cookie = {bpf_get_attach_cookie(context)};
	if (!uprobe_is_wanted(task, cookie))
		return 0;
	struct heap_call *call = bpf_task_storage_get(&heap_calls, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!call)
		return 0;
	const struct pt_regs *regs = subject_of(task).regs;
	union heap_site site = {.flags = cookie.flags};
	if (site.signature)
		heap_enter(call, regs, site);
	if (call->sp != regs->sp)
		return 0;
	if (site.returns) {
		heap_return(call, regs, regs->ax & (is_32_bit(regs) ? 0xffffffff : ~0ULL));
	} else if (site.leaves_by_memset && call->site.op == HEAP_CALLOC) {
		__u64 arguments[3];
		heap_read_arguments(regs, arguments);
		heap_return(call, regs, arguments[0]);
	}
	return 0;
}

SEC("tp_btf/locks_get_lock_context")
int heap_opening(__u64 *context)
{
	return note_channel_opening(context);
}
