// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What the kernel keeps of the memory and I/O that a task uses.
#pragma once

#include "record/probe/kernel.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct task_io_accounting___usage {
	__u64 rchar, wchar, syscr, syscw, read_bytes, write_bytes;
};

struct task_struct___usage {
	struct task_io_accounting___usage ioac;
	struct completion *vfork_done;
};

struct signal_struct___usage {
	unsigned long maxrss;
};

struct percpu_counter___usage {
	long long count;
};

struct mm_struct___usage {
	unsigned long hiwater_rss;
	struct percpu_counter___usage rss_stat[4];
};

// Before Linux 6.2.
struct mm_rss_stat___atomic {
	struct {
		long long counter;
	} count[4];
};

struct mm_struct___atomic {
	struct mm_rss_stat___atomic rss_stat;
};

#pragma clang attribute pop

enum {
	PAGES_FILE,
	PAGES_ANONYMOUS,
	PAGES_SWAPPED,
	PAGES_SHARED
};

static inline __attribute__((always_inline)) bool is_leaving(const struct task_struct *task)
{
	enum {
		EXITING = 4
	};
	return task->flags & EXITING;
}

// Whether a sweep reads the process through this thread: its first, or any once that has ended.
static inline __attribute__((always_inline)) bool speaks_for_process(const struct task_struct *task)
{
	return (task->pid == task->tgid || is_leaving(task->group_leader)) && !(task->flags & PF_KTHREAD) &&
	       !is_leaving(task);
}
