#include "import/linux/unpacking.h"

enum {
	MOST_RATIO = 2000, // perf's copies of stacks, which are mostly unused, reach a few hundred
	SPARE_BYTES = 16 << 20
};

bool unpacking_may_take(struct import *import, uint64_t *total_bytes, uint64_t size_bytes)
{
	uint64_t memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
	if (*total_bytes + size_bytes <=
	    MIN(memory_bytes / 2, (uint64_t)import->bytes.left * MOST_RATIO + SPARE_BYTES)) {
		*total_bytes += size_bytes;
		return true;
	}
	import->is_cut = true;
	import_warn(import, "it unpacks to more than %d times its size or half of the memory, so only a part is shown",
	            MOST_RATIO);
	return false;
}
