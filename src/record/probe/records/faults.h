// SPDX-License-Identifier: MIT OR GPL-2.0-only
#pragma once

#include "record/probe/record.h"

enum {
	FAULT_IS_HARD = 1,
	FAULT_IN_KERNEL = 2,
	FAULT_WAS_ENTERED = 4, // its start is that of the trap, and the next three are known
	FAULT_ON_PRESENT_PAGE = 8,
	FAULT_ON_WRITE = 16,
	FAULT_ON_EXECUTE = 32,
	FAULT_IN_FILE = 64, // neither of these two if the mapping was changing
	FAULT_IN_ANONYMOUS = 128,
};

// Written when the fault is over. The detail has the FAULT_ bits.
struct fault_record {
	struct record head;
	__u64 start_ns; // 0 if it is unknown
	__u64 address;
	__u64 file, offset;
};
