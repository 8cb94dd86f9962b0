// SPDX-License-Identifier: MIT OR GPL-2.0-only
#pragma once

#include "record/probe/record.h"

enum handler_kind {
	HANDLER_DEVICE = 1,
	HANDLER_VECTOR,
	HANDLER_NMI,
	HANDLER_SOFTIRQ,
	HANDLER_TASKLET,
	HANDLER_TIMER,
	HANDLER_HRTIMER,
	HANDLER_KINDS
};

enum {
	MOST_NESTED_HANDLERS = 8,
	HANDLER_NAME_BYTES = 32
};

struct running_handler {
	__u64 key;        // the first argument of its two tracepoints
	__u64 function;   // 0 if the key says what it is
	__u64 start_ns;   // 0 if it is not to be recorded
	__u64 handled_ns; // the CPU's, at the start
	__u8 kind;
	__u8 outer_context; // what the ring's `interrupt` was before
	__u8 ran_sampler;   // a sampling timer expired in it
};

// Written when the handler returns. The tid is that of the thread that it landed on, and the detail its handler_kind.
struct interrupt_record {
	struct record head;
	__u64 elapsed_ns, own_ns;
	__u64 function;
	__u64 key;
};

// For HANDLER_DEVICE.
struct device_interrupt_record {
	struct interrupt_record interrupt;
	char name[HANDLER_NAME_BYTES];
};

// The detail counts the worker's switches so far. RECORD_WORK_END stops short of the queue's name.
struct work_record {
	struct record head;
	__u64 function;
	char queue[HANDLER_NAME_BYTES];
};

// RECORD_WORKER_SWITCH is a bare record, with the tids of a switch.
