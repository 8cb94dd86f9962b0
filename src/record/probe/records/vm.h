// SPDX-License-Identifier: MIT OR GPL-2.0-only
#pragma once

#include "record/probe/record.h"

// A call that succeeded. The detail is its enum call_id, and the sizes are as the caller gave them. For brk, the
// addresses are the two breaks.
struct vm_record {
	struct record head;
	__u64 start_ns;
	__u64 old_address, old_size, address, size;
	__u64 path_key, offset;
	__u32 protection, flags;
};
