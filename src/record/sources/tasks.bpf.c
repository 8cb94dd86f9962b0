// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Who is who: threads and programs as they begin and end, the scope, and a listing of those that exist.
#include "record/probe/stack.h"

struct listing_space {
	struct task_listing listing;
	__u64 frames[MOST_KERNEL_FRAMES];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct listing_space));
	__uint(max_entries, 1);
} task_space SEC(".maps");

enum {
	SEEN_PROGRAMS = 4096,
	MOST_PID_LEVELS = 32
};

MAPPED_ARRAY(seen_programs, sizeof(__u64), SEEN_PROGRAMS);

PROBE_INLINE struct listing_space *listing_space(void)
{
	__u32 first = 0;
	return bpf_map_lookup_elem(&task_space, &first);
}

PROBE_INLINE const struct upid *pid_at_level(const struct pid *pid, __u32 level)
{
	return (const void *)pid + bpf_core_field_offset(struct pid, numbers) + level * bpf_core_type_size(struct upid);
}

// The number in the recorder's PID namespace, or 0.
__noinline int our_number(__u64 pid_address)
{
	const struct pid *pid = (void *)pid_address;
	__u32 deepest = BPF_CORE_READ(pid, level);
	for (__u32 level = 0; level <= MOST_PID_LEVELS && level <= deepest; level++) {
		const struct upid *upid = pid_at_level(pid, level);
		if (BPF_CORE_READ(upid, ns, ns.inum) == config.pid_namespace)
			return BPF_CORE_READ(upid, nr);
	}
	return 0;
}

PROBE_INLINE int our_tid(const struct task_struct *task)
{
	return our_number((__u64)BPF_CORE_READ(task, thread_pid));
}

struct task_struct___runs {
	__u64 self_exec_id; // counts the calls of exec
} __attribute__((preserve_access_index));

PROBE_INLINE void describe_task(const struct task_struct *task, struct task_info *info)
{
	task = UNTRUSTED(task_struct, task);
	const struct pid *pid = BPF_CORE_READ(task, group_leader, thread_pid);
	const struct upid *own = pid_at_level(pid, BPF_CORE_READ(pid, level));
	info->start_ns = task->start_boottime;
	info->run_identity = task->group_leader->start_boottime + ((struct task_struct___runs *)task)->self_exec_id;
	info->cgroup_id = task->cgroups->dfl_cgrp->kn->id;
	info->cpu_time = task->se.sum_exec_runtime >> CPU_TIME_SHIFT;
	info->tid = task->pid;
	info->tgid = task->tgid;
	info->parent_tgid = task->real_parent->tgid;
	info->our_tid = our_tid(task);
	info->our_pid = our_number((__u64)pid);
	info->our_parent_pid = our_tid(task->real_parent->group_leader);
	info->own_pid = BPF_CORE_READ(own, nr);
	pid = BPF_CORE_READ(task, thread_pid);
	own = pid_at_level(pid, BPF_CORE_READ(pid, level));
	info->own_tid = BPF_CORE_READ(own, nr);
	info->uid = task->real_cred->fsuid.val;
	bpf_probe_read_kernel(info->name, sizeof(info->name), task->comm);
}

PROBE_INLINE void set_in_scope(const struct task_struct *task, bool inside)
{
	__u32 tgid = task->tgid, index = tgid / 64;
	__u64 *bits = bpf_map_lookup_elem(&scope, &index);
	if (bits && inside)
		__sync_fetch_and_or(bits, 1ULL << tgid % 64);
	else if (bits)
		__sync_fetch_and_and(bits, ~(1ULL << tgid % 64));
}

// Unlike sched_process_fork, this also sees the threads that the kernel adds to a process.
SEC("tp_btf/task_newtask")
int tasks_fork(__u64 *context)
{
	struct task_struct *child = (void *)context[0], *creator = bpf_get_current_task_btf();
	if (config.scoped && child->pid == child->tgid)
		set_in_scope(child, config.scope_is_namespace ? our_tid(child) != 0 : in_scope(creator));
	struct ring *ring = hold_ring();
	if (!ring || !child->pid || !in_scope(child))
		return 0;
	struct reservation reserved;
	struct fork_record *record = record_begin(ring, RECORD_FORK, sizeof(*record), &reserved);
	if (!record)
		return 0;
	record->head.tid = in_scope(creator) ? creator->pid : TID_OUTSIDE;
	describe_task(child, &record->child);
	record_end(&record->head, &reserved);
	return 0;
}

// A program that has not been seen may soon be deleted, so the recorder is to open it now.
PROBE_INLINE void hurry_if_new(const struct file *file)
{
	__u64 key = check_add(1, (__u64)BPF_CORE_READ(file, f_path.mnt));
	key = check_add(check_add(key, file->f_inode->i_ino), file->f_inode->i_generation);
	__u32 index = learned_set(key, SEEN_PROGRAMS, 1);
	__u64 *seen = bpf_map_lookup_elem(&seen_programs, &index);
	if (seen && *seen != key) {
		*seen = key;
		wake_recorder();
	}
}

PROBE_INLINE void read_file_name(const char *path, char *name, __u32 size)
{
	enum {
		TAIL_BYTES = 1024
	};
	char *space = (char *)listing_space();
	name[0] = '\0';
	long bytes = space ? bpf_probe_read_kernel_str(space, TAIL_BYTES, path) : 0;
	if (bytes > 0 && bytes < TAIL_BYTES)
		bpf_probe_read_kernel_str(name, size, path + (bytes > size ? bytes - size : 0));
}

SEC("tp_btf/sched_process_exec")
int tasks_exec(__u64 *context)
{
	const struct task_struct *task = UNTRUSTED(task_struct, (void *)context[0]);
	const struct linux_binprm *program = UNTRUSTED(linux_binprm, (void *)context[2]);
	bool is_launch = config.launch_pid && (__u32)our_tid(task) == config.launch_pid;
	struct ring *ring = hold_ring();
	if (!ring || (!is_launch && !in_scope(task)))
		return 0;
	__u64 all_bytes = task->mm->arg_end - task->mm->arg_start;
	__u64 bytes = at_most(all_bytes, at_most(MOST_ARGUMENT_BYTES, config.most_copy_bytes));
	struct reservation reserved;
	struct exec_record *record = record_begin(ring, RECORD_EXEC, sizeof(*record) + ((bytes + 7) & ~7), &reserved);
	// Only now, or a sample could get ahead of the record that says whose it is.
	if (is_launch)
		set_in_scope(task, true);
	if (!record)
		return 0;
	record->head.tid = context[1];
	record->head.detail = bpf_probe_read_user(record->arguments, bytes, (void *)task->mm->arg_start) ? 0 : bytes;
	record->all_argument_bytes = all_bytes;
	read_file_name(program->filename, record->file_name, sizeof(record->file_name));
	describe_task(task, &record->task);
	record_end(&record->head, &reserved);
	hurry_if_new(program->file);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int tasks_exit(__u64 *context)
{
	const struct task_struct *task = UNTRUSTED(task_struct, (void *)context[0]);
	struct ring *ring = hold_ring();
	if (!ring || !in_scope(task))
		return 0;
	struct reservation reserved;
	struct exit_record *record = record_begin(ring, RECORD_EXIT, sizeof(*record), &reserved);
	if (!record)
		return 0;
	int own_code = task->exit_code, group_code = task->signal->group_exit_code;
	record->head.tid = task->pid;
	record->head.detail = task->signal->flags & SIGNAL_GROUP_EXIT ? group_code : own_code;
	record->uid = task->real_cred->fsuid.val;
	record->is_last = !task->signal->live.counter;
	record_end(&record->head, &reserved);
	return 0;
}

SEC("tp_btf/task_rename")
int tasks_rename(__u64 *context)
{
	struct task_struct *task = (void *)context[0];
	struct ring *ring = hold_ring();
	bool in_exec = task->mm && !task->mm->start_code;
	if (!ring || in_exec || !in_scope(task))
		return 0;
	struct reservation reserved;
	struct rename_record *record = record_begin(ring, RECORD_RENAME, sizeof(*record), &reserved);
	if (!record)
		return 0;
	record->head.tid = task->pid;
	bpf_probe_read_kernel_str(record->name, sizeof(record->name), (void *)context[1]);
	record_end(&record->head, &reserved);
	return 0;
}

// A CPU that goes offline loses its perf events for good, so the recorder must open them again.
SEC("raw_tp/cpuhp_exit")
int tasks_hotplug(__u64 *context)
{
	struct ring *ring = ring_of(context[0]);
	if (ring)
		__sync_fetch_and_add(&ring->hotplug_count, 1);
	return 0;
}

// Only one of the two clocks counts the machine's sleep, which thus lies between the steps where they move apart.
SEC("raw_tp/suspend_resume")
int tasks_sleep(__u64 *context)
{
	(void)context;
	enum {
		LEAST_SLEEP_NS = 10 * 1000 * 1000
	};
	struct ring *ring = ring_of(0);
	if (!ring)
		return 0;
	__u64 now_ns = bpf_ktime_get_boot_ns();
	__s64 more_ns = now_ns - bpf_ktime_get_ns() - ring->slept_ns;
	if (more_ns > LEAST_SLEEP_NS && ring->sleep_step_ns) {
		ring->sleep_to_ns = now_ns;
		if (!ring->sleep_from_ns)
			ring->sleep_from_ns = ring->sleep_step_ns;
	}
	if (more_ns > 0)
		ring->slept_ns += more_ns;
	ring->sleep_step_ns = now_ns;
	return 0;
}

SEC("iter/task")
int tasks_list(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct listing_space *space = listing_space();
	if (!task || !space || task->exit_state)
		return 0;
	struct task_listing *listing = &space->listing;
	describe_task(task, &listing->task);
	listing->switch_count = task->nvcsw + task->nivcsw;
	listing->state = task->__state;
	// NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the macro covers every size that a field has
	listing->on_cpu = BPF_CORE_READ_BITFIELD(task, on_cpu);
	listing->cpu = task->thread_info.cpu;
	listing->time_ns = bpf_ktime_get_boot_ns();
	listing->has_user_half = false;
	long frame_bytes = 0;
	if (WANTS_STACKS(switches) && !listing->on_cpu && in_scope(task)) {
		frame_bytes = bpf_get_task_stack(task, space->frames, sizeof(space->frames), 0);
		struct subject subject = subject_of(task);
		listing->has_user_half = has_user_half(&subject);
		listing->user.stack_bytes = listing->has_user_half ? user_stack_bytes(&subject) : 0;
		if (listing->has_user_half)
			save_user_state(&subject, &listing->user);
	}
	__u64 bytes = at_most(frame_bytes < 0 ? 0 : frame_bytes, sizeof(space->frames));
	listing->frame_count = bytes / sizeof(__u64);
	bpf_seq_write(context->meta->seq, space, sizeof(*listing) + bytes);
	return 0;
}
