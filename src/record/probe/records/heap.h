// SPDX-License-Identifier: MIT OR GPL-2.0-only
#pragma once

#include "base/heap_records.h"
#include "record/probe/record.h"

// How a function of the allocator takes its arguments.
enum heap_signature {
	TAKES_SIZE = 1,
	TAKES_COUNT_AND_SIZE,
	TAKES_ALIGNMENT_AND_SIZE,
	TAKES_PLACE_ALIGNMENT_AND_SIZE,
	TAKES_BLOCK_AND_SIZE,
	TAKES_BLOCK,
};

// What a breakpoint stands for, in the flags of its cookie.
union heap_site {
	struct {
		__u8 signature : 4; // of the function that begins here, or 0
		__u8 op : 4;
		__u8 returns : 1;
		__u8 leaves_by_memset : 1;
		__u8 has_prefix : 1; // it is a function such as je_malloc, which the shim never sees
	};
	__u16 flags;
};

// The detail is a site with the op.
struct heap_record {
	struct record head;
	struct heap_block block;
};
