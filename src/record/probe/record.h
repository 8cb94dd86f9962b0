// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What every record starts with. Each file of probe/records defines those of one subject.
#pragma once

#include <linux/types.h>

#define PROBE_INLINE static inline __attribute__((always_inline, unused))

struct record {
	__u64 seal; // stored last, which publishes the record
	__u64 time_ns;
	__u32 tid; // as the kernel numbers it, whatever the PID namespace
	__u32 detail;
	__u32 kernel_half, user_half;
};
