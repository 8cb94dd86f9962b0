// The machine's memory, from /proc/meminfo. Any thread may call.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// All in bytes. The kinds from `anonymous` to `free` do not overlap, and add up to the total.
struct meminfo {
	int64_t anonymous, shared, cache, slab, kernel, huge_pages, other, free;
	int64_t total, available, dirty, writeback, committed, swap_total, swap_used;
};

// False with errno set.
bool meminfo_read(struct meminfo *info_out);

// False if the text gives no total.
bool meminfo_parse(const char *text, struct meminfo *info_out);
