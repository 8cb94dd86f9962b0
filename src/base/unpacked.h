// How much a compressed file may unpack to. Real files shrink by 3 to 50 times, and crafted ones by 1,000 or more.
#pragma once

#include <stdint.h>

#define UNPACKED_LIMIT_TEXT "64 MiB plus 200 times its size"

static inline uint64_t unpacked_most_bytes(uint64_t packed_bytes)
{
	return (64 << 20) + 200 * packed_bytes;
}
