// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Where a value is when an instruction is reached. Probes read this too.
#pragma once

#include <linux/types.h>

// Registers have DWARF's numbers. The instruction pointer is that of the instruction itself.
enum {
	OPERAND_IP = 16,
	OPERAND_NO_REGISTER
};

// The sum of base, index times scale, and displacement; or what memory holds there.
struct operand {
	__s64 displacement;
	__u8 base, index, scale;
	__u8 is_in_memory;
	__u8 size_bytes; // 1, 2, 4 or 8; 0 if the value cannot be had
	__u8 shift_bits; // for %ah and its like
	__u8 is_signed, is_float;
};
