// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The kernel's structures for handlers of interrupts, timers and work, as in probe/kernel.h.
#pragma once

#include "record/probe/kernel.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct irqaction___handlers {
	int (*handler)(int, void *);
	const char *name;
};

struct timer_list___handlers {
	void (*function)(void *);
};

struct hrtimer___handlers {
	void (*function)(void *);
};

struct work_struct___handlers {
	void (*func)(void *);
};

struct workqueue_struct___handlers {
	char name[24];
};

struct pool_workqueue___handlers {
	struct workqueue_struct___handlers *wq;
};

struct worker___handlers {
	struct pool_workqueue___handlers *current_pwq;
};

struct kthread___handlers {
	void *data;
};

struct task_struct___handlers {
	void *worker_private;
};

#pragma clang attribute pop

enum {
	WORKER_FLAG = 0x20 // PF_WQ_WORKER
};
