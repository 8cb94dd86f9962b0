// A walk through made-up tables, for the fuzz targets.
#pragma once

#include "unwind/tables.h"

enum {
	FUZZ_CODE_START = 0x1000,
	FUZZ_CODE_BYTES = 0x100
};

// Unwinds a stack of code addresses and stack addresses that `seed` picks, through code linked at FUZZ_CODE_START.
// Aborts if the result depends on more than it says.
void fuzz_walk(const struct unwind_tables *tables, bool is_32_bit, uint64_t seed);
