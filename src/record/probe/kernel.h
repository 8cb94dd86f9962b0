// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The kernel's structures, with only the members that probes use. libbpf finds their offsets in the running kernel.
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "record/probe/kernel_files.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pt_regs {
	unsigned long r15, r14, r13, r12, r11, r10, r9, r8, ax, bx, cx, dx, si, di, bp, sp, ip, cs, orig_ax;
};

struct ns_common {
	unsigned int inum;
};

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[];
};

typedef struct {
	__u64 ctx_id;
} mm_context_t;

struct mm_struct {
	unsigned long start_code, start_stack, arg_start, arg_end, brk;
	mm_context_t context;
};

typedef struct {
	int counter;
} atomic_t;

struct signal_struct {
	atomic_t live;
	int group_exit_code;
	unsigned int flags;
};

typedef struct {
	unsigned int val;
} kuid_t;

struct cred {
	kuid_t uid, fsuid;
};

struct kernfs_node {
	__u64 id;
};

struct cgroup {
	struct kernfs_node *kn;
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct thread_info {
	__u32 cpu, status;
};

struct thread_struct {
	unsigned long fsbase;
};

struct sched_entity {
	__u64 sum_exec_runtime;
};

struct task_struct {
	struct sched_entity se;
	struct thread_info thread_info;
	unsigned int __state, flags;
	void *stack;
	int on_cpu, exit_state, exit_code, pid, tgid, prio, static_prio;
	unsigned int policy;
	unsigned long nvcsw, nivcsw, min_flt, maj_flt;
	__u64 start_boottime;
	char comm[16];
	struct mm_struct *mm;
	struct task_struct *real_parent, *group_leader;
	struct pid *thread_pid;
	struct signal_struct *signal;
	const struct cred *real_cred;
	struct css_set *cgroups;
	struct fs_struct *fs;
	struct files_struct *files;
	struct nsproxy *nsproxy;
	struct thread_struct thread;
};

struct linux_binprm {
	struct file *file;
	const char *filename;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#pragma clang attribute pop

enum {
	PF_KTHREAD = 0x00200000,
	SIGNAL_GROUP_EXIT = 4,
	TASK_DEAD = 0x80,
	TIMER_SOFTIRQ = 1,
	HRTIMER_SOFTIRQ = 8
};

char LICENSE[] SEC("license") = "Dual MIT/GPL";
