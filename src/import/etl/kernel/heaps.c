// The blocks of Windows' heaps. Destroying a heap frees its blocks without a record for each.
#include "import/etl/kernel/tasks.h"

enum {
	BLOCK_ALIGNMENT = 8
};

#define LARGEST_BLOCK (1ULL << 47)

struct heaps {
	VEC(struct idmap) blocks; // of each heap, by address
	struct idmap numbers;     // by process and address
};

static struct idmap *blocks_of(struct reading *reading, uint64_t heap)
{
	struct heaps *heaps = reading->state;
	uint32_t process = etl_process_of(reading->etl, etl_thread(reading->etl, reading->record));
	uint32_t *number = idmap_slot(&heaps->numbers, idmap_hash(process) ^ heap);
	if (!*number) {
		vec_push(&heaps->blocks, (struct idmap){0});
		*number = heaps->blocks.count;
	}
	return &heaps->blocks.items[*number - 1];
}

static bool is_block(uint64_t address, uint64_t size)
{
	return address && address % BLOCK_ALIGNMENT == 0 && size < LARGEST_BLOCK;
}

static void add_free(struct reading *reading, const char *op, uint64_t address)
{
	struct etl *etl = reading->etl;
	BACKLOG_ADD(&etl->backlog, heap_change, .time_ns = reading->record->time_ns,
	            .thread = etl_thread(etl, reading->record), .frees = true, .op = etl_word(etl, op),
	            .address = address);
}

static void add_block(struct reading *reading, struct idmap *blocks, const char *op, uint64_t address, uint64_t size)
{
	struct etl *etl = reading->etl;
	*idmap_slot(blocks, address) = 1;
	BACKLOG_ADD(&etl->backlog, heap_change, .time_ns = reading->record->time_ns,
	            .thread = etl_thread(etl, reading->record), .op = etl_word(etl, op), .address = address,
	            .size = size, .stack = etl_stack(etl, reading->record));
}

static bool read_alloc(struct reading *reading)
{
	uint64_t heap = take_pointer(reading), size = take_pointer(reading), address = take_pointer(reading);
	if (!is_block(address, size))
		return false;
	add_block(reading, blocks_of(reading, heap), "malloc", address, size);
	return true;
}

static bool read_free(struct reading *reading)
{
	uint64_t heap = take_pointer(reading), address = take_pointer(reading);
	if (!is_block(address, 0))
		return false;
	idmap_remove(blocks_of(reading, heap), address);
	add_free(reading, "free", address);
	return true;
}

// One that moves its block may have had records of an allocation and a free already.
static bool read_realloc(struct reading *reading)
{
	uint64_t heap = take_pointer(reading), address = take_pointer(reading), old = take_pointer(reading),
	         size = take_pointer(reading);
	if (reading->in.failed || !is_block(address, size) || !is_block(old, 0))
		return false;
	struct idmap *blocks = blocks_of(reading, heap);
	if (address != old && idmap_get(blocks, address))
		return true;
	idmap_remove(blocks, old);
	add_free(reading, "realloc", old);
	add_block(reading, blocks, "realloc", address, size);
	return true;
}

static bool read_destroy(struct reading *reading)
{
	uint64_t heap = take_pointer(reading);
	if (reading->in.failed)
		return false;
	struct idmap *blocks = blocks_of(reading, heap);
	for (size_t i = 0; i < blocks->capacity; i++)
		if (blocks->entries[i].id)
			add_free(reading, "destroy", blocks->entries[i].key);
	idmap_cleanup(blocks);
	return true;
}

static void cleanup(void *state)
{
	struct heaps *heaps = state;
	VEC_FOR(blocks, &heaps->blocks)
		idmap_cleanup(blocks);
	vec_free(&heaps->blocks);
	idmap_cleanup(&heaps->numbers);
}

static const struct etl_handler handlers[] = {
        {GROUP_HEAP, 33, 0, "Heap/Alloc", read_alloc},
        {GROUP_HEAP, 34, 0, "Heap/ReAlloc", read_realloc},
        {GROUP_HEAP, 35, 0, "Heap/Destroy", read_destroy},
        {GROUP_HEAP, 36, 0, "Heap/Free", read_free},
};

const struct etl_subject etl_heaps_subject = {handlers, COUNT_OF(handlers), sizeof(struct heaps), NULL, cleanup};
