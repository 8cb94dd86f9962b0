// SPDX-License-Identifier: MIT OR GPL-2.0-only
// CPU quotas. No tracepoint reports that a control group has run out, so the scheduler's probes look at the thread.
#pragma once

#include "record/probe/records/scheduling.h"
#include "record/probe/ring.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct timerqueue_node___quota {
	__s64 expires;
};

struct hrtimer___quota {
	struct timerqueue_node___quota node;
};

struct cfs_bandwidth___quota {
	struct hrtimer___quota period_timer;
};

struct cgroup_subsys_state___quota {
	struct cgroup *cgroup;
};

struct task_group___quota {
	struct cgroup_subsys_state___quota css;
	struct cfs_bandwidth___quota cfs_bandwidth;
};

struct cfs_rq___quota {
	struct task_group___quota *tg;
	int runtime_enabled, throttle_count;
	__s64 runtime_remaining;
};

struct sched_entity___quota {
	struct sched_entity___quota *parent;
	struct cfs_rq___quota *cfs_rq;
};

struct task_struct___quota {
	struct sched_entity___quota se;
	bool throttled;
};

#pragma clang attribute pop

// Newer kernels let each thread run on until it would return to user mode, and then take it off the CPU. Older ones
// stop the group's whole queue, so a thread can also be woken into it.
PROBE_INLINE bool throttles_threads(void)
{
	return bpf_core_field_exists(struct task_struct___quota, throttled);
}

PROBE_INLINE bool is_throttled(const struct task_struct *task)
{
	enum {
		FIRST_FAIR_PRIORITY = 100
	};
	const struct task_struct___quota *member = (const void *)task;
	if (throttles_threads())
		return member->throttled;
	if (!bpf_core_field_exists(struct cfs_rq___quota, throttle_count))
		return false;
	member = (const void *)UNTRUSTED(task_struct, task);
	return member->se.parent && member->se.cfs_rq->throttle_count && task->prio >= FIRST_FAIR_PRIORITY;
}

// The limit may be that of any group above the thread's own.
__noinline int throttle_write(__u64 task_address)
{
	enum {
		MOST_GROUP_LEVELS = 16
	};
	const struct task_struct *task = (void *)task_address;
	struct ring *ring = ring_of(bpf_get_smp_processor_id());
	if (!ring || !bpf_core_field_exists(struct cfs_rq___quota, throttle_count))
		return 0;
	const struct sched_entity___quota *entity = (void *)task + bpf_core_field_offset(struct task_struct, se);
	const struct task_group___quota *group = NULL;
	for (int level = 0; level < MOST_GROUP_LEVELS && entity; level++) {
		const struct cfs_rq___quota *queue = BPF_CORE_READ(entity, cfs_rq);
		if (BPF_CORE_READ(queue, runtime_enabled) && BPF_CORE_READ(queue, runtime_remaining) <= 0) {
			group = BPF_CORE_READ(queue, tg);
			break;
		}
		entity = BPF_CORE_READ(entity, parent);
	}
	struct reservation reserved;
	struct throttle_record *record = record_begin(ring, RECORD_THROTTLE, sizeof(*record), &reserved);
	if (!record)
		return 0;
	record->head.tid = BPF_CORE_READ(task, pid);
	record->head.detail = BPF_CORE_READ(task, thread_info.cpu);
	record->cgroup_id = BPF_CORE_READ(group, css.cgroup, kn, id);
	record->refill_ns = BPF_CORE_READ(group, cfs_bandwidth.period_timer.node.expires) - bpf_ktime_get_ns();
	record_end(&record->head, &reserved);
	return 0;
}
