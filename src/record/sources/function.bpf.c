// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Hits on the entries and exits of functions. The recorder pairs them by their place on the stack.
#include "record/probe/uprobe.h"

MAPPED_ARRAY(function_pointers, sizeof(struct operand), FUNCTION_SITES);

// When the trial's entry and exit were hit.
MAPPED_ARRAY(function_trial, sizeof(__u64), 2);

// The threads that have hit a probe, each with the `lost_level` for its next record.
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, __s64);
} function_threads SEC(".maps");

struct pt_regs___flags {
	unsigned long flags;
} __attribute__((preserve_access_index));

// As far down as a stack reaches by default. Anything else may be a fiber's, or a signal handler's.
PROBE_INLINE bool function_is_on_own_stack(const struct task_struct *task, __u64 sp)
{
	enum {
		USUAL_STACK_BYTES = 8 << 20
	};
	return (task->pid == task->tgid ? task->mm->start_stack : thread_pointer(task)) - sp <= USUAL_STACK_BYTES;
}

// The level of the call to setjmp. The GNU C library scrambles it with a secret of the thread's, and musl does not.
PROBE_INLINE __u64 function_longjmp_level(const struct task_struct *task, const struct pt_regs *regs)
{
	enum {
		SAVED_SP_OFFSET = 48,
		SECRET_OFFSET = 48,
		ROTATION = 17
	};
	__u64 sp = read_user_word(regs->di + SAVED_SP_OFFSET);
	if (!function_is_on_own_stack(task, sp))
		sp = (sp >> ROTATION | sp << (64 - ROTATION)) ^ read_user_word(thread_pointer(task) + SECRET_OFFSET);
	return function_is_on_own_stack(task, sp) ? sp - 8 : regs->sp;
}

__noinline int function_locate(struct function_record *hit, __u32 site, __u32 flags)
{
	enum {
		GO_STACK_TOP_OFFSET = 8
	};
	struct subject subject = subject_of(bpf_get_current_task_btf());
	const struct pt_regs *regs = subject.regs;
	if (!hit)
		return 0;
	hit->level = (__s64)(flags & SITE_IS_LONGJMP ? function_longjmp_level(subject.task, regs) : regs->sp);
	hit->stack = function_is_on_own_stack(subject.task, hit->level) ? 0 : hit->level;
	hit->value = ((const struct pt_regs___flags *)regs)->flags;
	if (flags & SITE_IN_GO) {
		hit->stack = regs->r14;
		hit->level -= (__s64)read_user_word(regs->r14 + GO_STACK_TOP_OFFSET);
	}
	if (flags & SITE_HAS_POINTER) {
		__u64 target = 0;
		read_operand(bpf_map_lookup_elem(&function_pointers, &site), &target);
		hit->value = (is_32_bit(regs) ? (__u32)target : target) - regs->ip;
	}
	return 0;
}

SEC("uprobe")
int function_hit(void *context)
{
	union uprobe_cookie cookie = {bpf_get_attach_cookie(context)};
	struct task_struct *task = bpf_get_current_task_btf();
	if (!(cookie.flags & SITE_IS_TRIAL) && !uprobe_is_wanted(task, cookie))
		return 0;
	struct function_record hit = {};
	function_locate(&hit, cookie.site, cookie.flags);
	__s64 *lost_level = bpf_task_storage_get(&function_threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	struct emission out;
	struct function_record *record =
	        emit_begin_user(&out, bpf_get_current_task_btf(), RECORD_FUNCTION, sizeof(*record),
	                        WANTS_STACKS(function) && cookie.flags & SITE_IS_ENTRY);
	if (!record) {
		if (lost_level && (!*lost_level || hit.level > *lost_level))
			*lost_level = hit.level;
		return 0;
	}
	record->head.detail = cookie.site;
	record->level = hit.level;
	record->stack = hit.stack;
	record->value = hit.value;
	record->lost_level = lost_level ? *lost_level : 0;
	record->tgid = task->tgid;
	record->happening = FUNCTION_HIT;
	if (lost_level)
		*lost_level = 0;
	__u32 site = cookie.site;
	__u64 *moment_ns = cookie.flags & SITE_IS_TRIAL ? bpf_map_lookup_elem(&function_trial, &site) : NULL;
	if (moment_ns)
		*moment_ns = record->head.time_ns;
	emit_end(&out);
	return 0;
}

PROBE_INLINE int function_note_end(__u32 tid, bool is_last)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const __s64 *state = bpf_task_storage_get(&function_threads, task, NULL, 0);
	__s64 lost_level = state ? *state : 0;
	if (state)
		bpf_task_storage_delete(&function_threads, task);
	if ((!state && !is_last) || !in_scope(task))
		return 0;
	struct emission out;
	struct function_record *record =
	        emit_begin_user(&out, bpf_get_current_task_btf(), RECORD_FUNCTION, sizeof(*record), false);
	if (!record)
		return 0;
	record->head.tid = tid;
	record->tgid = task->tgid;
	record->stack = 0;
	record->lost_level = lost_level;
	record->happening = is_last ? FUNCTION_PROGRAM_ENDED : FUNCTION_THREAD_ENDED;
	emit_end(&out);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int function_exit(__u64 *context)
{
	const struct task_struct *task = (void *)context[0];
	return function_note_end(task->pid, !task->signal->live.counter);
}

SEC("tp_btf/sched_process_exec")
int function_exec(__u64 *context)
{
	return function_note_end(context[1], true);
}
