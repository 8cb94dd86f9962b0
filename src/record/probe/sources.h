// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The list of sources, for the probes and the recorder alike. CONTRIBUTING.md shows how to add one.
#pragma once

#include <linux/types.h>

// Each S is sources/NAME.c, with its programs and maps NAME_* in sources/NAME.bpf.c, and each R after it is a kind of
// record that those write. They attach in this order, and a source needs only earlier ones.
//
// Those before samples are not chosen by users, but come with those that need them. The records up to FILE_NAME say
// what others refer to, and are the last to be dropped.
// clang-format off
#define SOURCES(S, R) \
	S(tasks)       R(FORK) R(EXEC) R(EXIT) R(RENAME) \
	S(context) \
	S(file_names)  R(FILE_NAME) \
	S(calls) \
	S(file_calls)  R(FILE_BEGIN) R(FILE_END) \
	S(transfers) \
	S(samples)     R(SAMPLE) \
	S(switches)    R(SWITCH) R(WAKEUP) R(INHERIT) R(MIGRATION) R(THROTTLE) \
	S(interrupts)  R(INTERRUPT) R(WORK_START) R(WORK_END) R(WORKER_SWITCH) \
	S(syscalls)    R(CALL_ENTRY) R(CALL_EXIT) R(CALL_EXEC) \
	S(disk)        R(DISK_DIRTY) R(DISK_BIO) R(DISK_SPLIT) R(DISK_REMAP) R(DISK_ISSUE) R(DISK_END) \
	S(files) \
	S(config) \
	S(hard_faults) R(FAULT) \
	S(faults) \
	S(vm)          R(VM) \
	S(heap)        R(HEAP) \
	S(memory)      R(MEMORY) \
	S(network)     R(NETWORK) R(TCP) \
	S(ipc)         R(IPC) R(SIGNAL) \
	S(drivers)     R(DRIVER) \
	S(power)       R(IDLE) R(FREQUENCY) \
	S(counters)    R(USAGE) R(OVERFLOW) \
	S(input) \
	S(tracepoint)  R(TRACEPOINT) \
	S(provider)    R(CHANNEL) \
	S(usdt)        R(USDT) \
	S(function)    R(FUNCTION) \
	S(variable)    R(VARIABLE)
// clang-format on

#define LEAVE_OUT(name)

#define DECLARE_SOURCE_ID(name) SOURCE_##name,
enum source_id {
	SOURCES(DECLARE_SOURCE_ID, LEAVE_OUT) SOURCE_COUNT
};

#define DECLARE_RECORD_KIND(name) RECORD_##name,
enum record_kind {
	SOURCES(LEAVE_OUT, DECLARE_RECORD_KIND) RECORD_KINDS
};

// A set of sources.
typedef __u64 source_bits;
#define SOURCE_BIT(name) ((source_bits)1 << SOURCE_##name)

_Static_assert(SOURCE_COUNT < 64 && RECORD_KINDS <= 64, "each has a bit in a word");
