#include "base/bulk.h"

#include <stdint.h>
#include <sys/mman.h>

#include "base/mem.h"

enum {
	HUGE_PAGE_BYTES = 2 << 20
};

void *bulk_array(size_t count, size_t item_size)
{
	char *items = mem_zarray(count, item_size);
	size_t size = count * item_size, skipped = -(uintptr_t)items % HUGE_PAGE_BYTES;
	if (size >= 2 * HUGE_PAGE_BYTES)
		madvise(items + skipped, (size - skipped) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
	return items;
}
