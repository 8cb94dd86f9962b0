#include "model/store.h"

#include <sys/mman.h>

enum {
	HUGE_PAGE_BYTES = 2 << 20
};

// Faulting in small pages costs more than filling them, so big stores ask for huge ones.
static void *map_cells(size_t size_bytes)
{
	void *cells =
	        mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	madvise(mem_checked(cells == MAP_FAILED ? NULL : cells), size_bytes, MADV_HUGEPAGE);
	return cells;
}

void store_init(struct store *store, enum store_form form, size_t most_rows)
{
	*store = (struct store){form};
	store->size_bytes = most_rows * store_cell_bytes(store);
	if (store->size_bytes < HUGE_PAGE_BYTES) {
		store->cells = mem_zalloc(store->size_bytes);
	} else {
		store->size_bytes += -store->size_bytes % HUGE_PAGE_BYTES;
		store->cells = map_cells(store->size_bytes);
	}
	if (form == STORE_SMALL)
		vec_push(&store->large, MISSING);
}

void store_init_codes(struct store *store, uint32_t code_count, size_t most_rows)
{
	enum store_form form = code_count <= 1 << 8 ? STORE_CODES_8 : STORE_CODES_16;
	store_init(store, code_count <= 1 << 16 ? form : STORE_CODES_32, most_rows);
	store->code_count = code_count;
}

uint32_t store_add_large(struct store *store, int64_t value)
{
	if (value == MISSING)
		return STORE_FIRST_LARGE;
	store->large_size = MIN(store->large_size + (uint64_t)llabs(value), STORE_SAFE_SUM);
	vec_push(&store->large, value);
	return STORE_FIRST_LARGE + store->large.count - 1;
}

void store_cleanup(struct store *store)
{
	if (store->size_bytes < HUGE_PAGE_BYTES)
		free(store->cells);
	else
		munmap(store->cells, store->size_bytes);
	vec_free(&store->large);
	*store = (struct store){0};
}
