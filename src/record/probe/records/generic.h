// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Records of any tracepoint, and of drivers.
#pragma once

#include "record/probe/record.h"

// What the one program for all tracepoints is told about each.
union tracepoint_cookie {
	__u64 word;
	struct {
		__u16 index;
		__u16 fixed_bytes;
		__u16 last_dynamic; // the offset of the field whose data comes last, or 0
		__u16 flags;
	};
};

enum {
	COOKIE_RELATIVE = 1,  // that field counts from its own end
	COOKIE_WITNESSED = 2, // tracepoint_witness is attached too
	COOKIE_RECORDERS = 4, // wanted from recorders too
	COOKIE_INTERRUPT = 8, // it begins or ends one, so the CPU's state may not say so
};

struct tracepoint_cpu {
	__u32 is_on;
	__u32 is_waking;      // the program may be waking the recorder, and the tracepoints on that path are not missed
	__s64 unwitnessed[2]; // runs of the program that the witness has yet to see: in threads, and in interrupts
	__u64 missed;
} __attribute__((aligned(64)));

// The detail is the cookie's index.
struct tracepoint_record {
	struct record head;
	// These two take the place of the fields that all tracepoints share, so the kernel's offsets count from here.
	__u32 size_bytes;
	__u32 in_interrupt;
	__u8 fields[];
};

PROBE_INLINE __u32 tracepoint_record_bytes(__u32 size_bytes)
{
	return sizeof(struct record) + ((size_bytes + 7) & ~7);
}

enum driver_work {
	DRIVER_MODULE_LOAD,
	DRIVER_MODULE_UNLOAD,
	DRIVER_INITCALL,
	DRIVER_POWER, // a callback for the whole system's sleep
	DRIVER_RUNTIME_SUSPEND,
	DRIVER_RUNTIME_RESUME,
	DRIVER_SLEEP_STEP, // of the kernel's way into the system's sleep and out of it
};

enum {
	DRIVER_NAME_BYTES = 128
};

// The record of an end repeats all that the beginning knew, so that it never has to be paired with one.
struct driver_call {
	__u64 key;
	__u64 start_ns;
	__u32 work;                      // enum driver_work
	__u32 power_event;               // the kernel's PM_EVENT_ bits
	char subject[DRIVER_NAME_BYTES]; // a module, a device, or "function [module]"
	char driver[48];
	char callback[48];
};

// The detail says whether it has ended.
struct driver_record {
	struct record head;
	__s32 result; // of a module's load: whether it failed
	__u32 in_interrupt;
	struct driver_call call;
};
