// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Readings of processes, overflows of counters, and the states of CPUs.
#pragma once

#include "record/probe/record.h"

// An OVERFLOW is a sample_record whose detail says which event overflowed.

// The detail of a memory_record or usage_record.
enum occasion {
	AT_SWEEP,
	AT_EXEC,
	AT_EXIT
};

// Sizes are in pages.
struct memory_record {
	struct record head;
	__u64 resident, anonymous, swapped;
	__u64 peak;         // of this address space; 0 if it is gone, and the sizes above with it
	__u64 process_peak; // of those that the process has left, and at exit of the last too
};

// What the kernel counts for each thread.
enum usage {
	USAGE_CPU,
	USAGE_READ,
	USAGE_WRITTEN,
	USAGE_READS,
	USAGE_WRITES,
	USAGE_DISK_READ,
	USAGE_DISK_WRITTEN,
	USAGE_FAULTS,
	USAGE_HARD_FAULTS,
	USAGE_SWITCHES,
	USAGE_FIRST_EVENT, // the perf events that are counted follow
	MOST_PERF_EVENTS = 8,
	USAGE_COUNT = USAGE_FIRST_EVENT + MOST_PERF_EVENTS
};

struct usage_record {
	struct record head;
	__u32 threads, descriptors; // of the process; no threads if this record does not say
	__s64 changes[USAGE_COUNT]; // the thread's, since its last record
};

// One CPU's perf events, as they were when last charged to a thread.
struct cpu_counts {
	__u64 values[MOST_PERF_EVENTS];
	__u64 uncharged; // stretches in which a switch went unreported
	__u32 tid;       // the one that was last seen to arrive
} __attribute__((aligned(128)));

struct idle_stay {
	__u64 entered_ns; // 0 while the CPU is awake
	__u32 state;
} __attribute__((aligned(128)));

// The detail is the state. Leaving it repeats the time of entry, so that no loss can pair the wrong two.
struct idle_record {
	struct record head;
	__u64 entered_ns; // 0 on entry
};

// The detail is the CPU.
struct frequency_record {
	struct record head;
	__u64 khz;
};
