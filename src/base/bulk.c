#include "base/bulk.h"

#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/mem.h"

enum {
	HUGE_PAGE_BYTES = 2 << 20,
	HEAP_BYTES = 64 << 20,
	SMALL_BYTES = 1 << 20
};

static void ask_for_huge_pages(char *start, size_t size)
{
	size_t skipped = -(uintptr_t)start % HUGE_PAGE_BYTES;
	if (size >= 2 * HUGE_PAGE_BYTES)
		madvise(start + skipped, (size - skipped) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
}

// The C library grows its heap by the padding at once, and maps a block apart only if the heap has no room for it.
// The thresholds are about those that it would reach by itself.
void bulk_prepare_heap(void)
{
	mallopt(M_MMAP_THRESHOLD, HEAP_BYTES / 2);
	mallopt(M_TRIM_THRESHOLD, HEAP_BYTES + 2 * SMALL_BYTES);
	mallopt(M_TOP_PAD, HEAP_BYTES);
	char *start = sbrk(0);
	void *volatile block = malloc(SMALL_BYTES);
	free(block);
	mallopt(M_TOP_PAD, SMALL_BYTES);
	ask_for_huge_pages(start, (char *)sbrk(0) - start);
}

void *bulk_array(size_t count, size_t item_size)
{
	char *items = mem_zarray(count, item_size);
	ask_for_huge_pages(items, count * item_size);
	return items;
}
