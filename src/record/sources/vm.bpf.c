// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The calls that allocate and free ranges of addresses.
#include "record/probe/records/vm.h"
#include "record/probe/call.h"
#include "record/probe/file_name.h"

struct vm_call {
	struct vm_record draft;
	__u64 file;
};

CALL_STATE(vm_calls, struct vm_call);

PROBE_INLINE void vm_forget_call(struct task_struct *task)
{
	call_state_forget(&vm_calls, task);
}

PROBE_INLINE bool read_vm_call(struct call *call, const __u64 *context)
{
	return call_read(call, context, CALLS_MEMORY) &&
	       (call->id == CALL_mmap || call->id == CALL_mmap2 || call->id == CALL_munmap || call->id == CALL_mremap ||
	        call->id == CALL_brk);
}

// Notes all that the arguments say, and returns the file to be mapped, or NULL.
PROBE_INLINE struct file *draft_vm_record(struct vm_record *draft, const struct call *call)
{
	enum {
		MAP_NO_FILE = 0x20,
		REMAP_KEEPS_OLD = 4
	};
	const __u64 *arguments = call->arguments;
	*draft = (struct vm_record){.head.detail = call->id};
	if (call->id == CALL_brk) {
		draft->old_address = call->task->mm->brk;
	} else if (call->id == CALL_munmap || call->id == CALL_mremap) {
		bool moves = call->id == CALL_mremap;
		draft->old_address = arguments[0];
		draft->old_size = moves && arguments[3] & REMAP_KEEPS_OLD ? 0 : arguments[1];
		draft->size = moves ? arguments[2] : 0;
	} else {
		draft->size = arguments[1];
		draft->protection = arguments[2];
		draft->flags = arguments[3];
		draft->offset = arguments[5] * (call->id == CALL_mmap2 ? PAGE_BYTES : 1);
		return draft->flags & MAP_NO_FILE ? NULL : call_file(call->task, arguments[4]);
	}
	return NULL;
}

SEC("tp_btf/sys_enter")
int vm_enter(__u64 *context)
{
	struct call call;
	struct vm_call *state = read_vm_call(&call, context) ? call_state_begin(&vm_calls, &call) : NULL;
	if (!state)
		return 0;
	state->file = (__u64)draft_vm_record(&state->draft, &call);
	state->draft.start_ns = bpf_ktime_get_boot_ns();
	return 0;
}

SEC("tp_btf/sys_exit")
int vm_exit(__u64 *context)
{
	struct call call;
	const struct vm_call *state = read_vm_call(&call, context) ? call_state_end(&vm_calls, &call) : NULL;
	if (!state)
		return 0;
	// A brk that fails, or only asks, leaves the break where it was.
	__s64 result = call_result(context, call.is_32_bit);
	if (result < 0 ||
	    (call.id == CALL_brk && (call.arguments[0] != (__u64)result || (__u64)result == state->draft.old_address)))
		return 0;
	__u64 path_key = state->file ? name_file((void *)state->file) : 0;
	struct emission out;
	struct vm_record *record = emit_begin_user(&out, call.task, RECORD_VM, sizeof(*record), WANTS_STACKS(vm));
	if (!record)
		return 0;
	__builtin_memcpy(&record->start_ns, &state->draft.start_ns, sizeof(*record) - sizeof(record->head));
	record->head.detail = state->draft.head.detail;
	record->address = result;
	record->path_key = path_key;
	emit_end(&out);
	return 0;
}
