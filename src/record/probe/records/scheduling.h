// SPDX-License-Identifier: MIT OR GPL-2.0-only
#pragma once

#include "record/probe/record.h"

enum {
	WOKEN_BY_SENDER = 0x100 // beside IN_SOFTIRQ
};

// A switch has the leaving thread as its tid and the arriving one as its detail; a wake-up, the waker and the wakee.
struct scheduler_record {
	struct record head;
	__u32 cause;    // the kernel's state bits, or an enum cpu_context
	__u32 cpu_time; // of the leaving thread
};

// The low bytes of the kernel's numbers, in which a deadline thread's -1 is 255.
struct priority {
	__u8 effective, base, of_nice, policy;
};

// No tracepoint reports a new nice value or policy, so each switch says what they are.
struct switch_record {
	struct scheduler_record scheduler;
	struct priority prev, next;
};

// The detail is the donor, or TID_OUTSIDE.
struct inherit_record {
	struct record head;
	struct priority priority;
	__u32 unused;
};

enum migration_reason {
	MIGRATED_AT_WAKEUP,
	MIGRATED_FOR_BALANCE,
	MIGRATED_FOR_AFFINITY
};

// The detail is its migration_reason.
struct migration_record {
	struct record head;
	__u32 from_cpu, to_cpu;
};

// The detail is the CPU that the thread is queued on.
struct throttle_record {
	struct record head;
	__u64 cgroup_id; // in the hierarchy that has the CPU controller; 0 if the group was not found
	__s64 refill_ns;
};
