#include "query/group.h"

#include "base/bulk.h"

enum {
	FEW_SLOTS = 1 << 12,
	PREFETCH_DISTANCE = 16
};

// Numbers distinct keys from 0, in the order in which they appear.
static void number_keys(struct idmap *map, const int64_t *keys, uint32_t count, uint32_t *numbers_out)
{
	for (uint32_t i = 0; i < count; i++) {
		if (map->capacity > FEW_SLOTS && i + PREFETCH_DISTANCE < count)
			__builtin_prefetch(
			        &map->entries[idmap_hash(keys[i + PREFETCH_DISTANCE]) & (map->capacity - 1)]);
		uint32_t *id = idmap_slot(map, keys[i]);
		if (!*id)
			*id = map->count;
		numbers_out[i] = *id - 1;
	}
}

// Splits classes of items further, by one more value of each item.
struct refiner {
	struct idmap values, pairs;
	bool first; // all the items are in one class so far
};

static void refine(struct refiner *refiner, const int64_t *values, uint32_t count, uint32_t *classes)
{
	if (refiner->first) {
		number_keys(&refiner->pairs, values, count, classes);
		return;
	}
	uint32_t numbers[BLOCK_ROWS];
	int64_t pairs[BLOCK_ROWS];
	number_keys(&refiner->values, values, count, numbers);
	for (uint32_t i = 0; i < count; i++)
		pairs[i] = (int64_t)idmap_pair(classes[i], numbers[i]);
	number_keys(&refiner->pairs, pairs, count, classes);
}

static void refiner_cleanup(struct refiner *refiner)
{
	idmap_cleanup(&refiner->values);
	idmap_cleanup(&refiner->pairs);
}

static void add_to_dimension(struct dimension *dimension, const struct column *column, bool first_column)
{
	SCOPED(refiner) struct refiner refiner = {.first = first_column};
	uint32_t cell_count = dimension->store->code_count;
	for (uint32_t first = 0; first < cell_count; first += BLOCK_ROWS)
		refine(&refiner, column->values + first, MIN(BLOCK_ROWS, cell_count - first), dimension->steps + first);
	dimension->code_count = MAX(refiner.pairs.count, 1);
}

static struct dimension *find_dimension(const struct grouping *grouping, const struct store *store)
{
	for (unsigned i = 0; i < grouping->dimension_count; i++)
		if (grouping->dimensions[i].store == store)
			return (struct dimension *)&grouping->dimensions[i];
	return NULL;
}

// Returns the columns that are not lookups.
static uint64_t make_dimensions(struct grouping *grouping, uint64_t columns)
{
	uint64_t others = 0;
	for (; columns; columns &= columns - 1) {
		const struct column *column = &grouping->rows->table->columns[__builtin_ctzll(columns)];
		if (!column->values) {
			others |= columns & -columns;
			continue;
		}
		struct dimension *dimension = find_dimension(grouping, column->store);
		bool first_column = !dimension;
		if (first_column) {
			dimension = &grouping->dimensions[grouping->dimension_count++];
			dimension->store = column->store;
			dimension->steps = mem_zarray(column->store->code_count, sizeof(*dimension->steps));
		}
		add_to_dimension(dimension, column, first_column);
	}
	return others;
}

// False if there would be many more slots than rows.
static bool lay_out_slots(struct grouping *grouping)
{
	uint64_t slot_count = 1;
	for (unsigned i = 0; i < grouping->dimension_count; i++) {
		grouping->dimensions[i].stride = slot_count;
		slot_count *= grouping->dimensions[i].code_count;
		if (i && slot_count > MAX(FEW_SLOTS, grouping->rows->count))
			return false;
	}
	for (unsigned i = 0; i < grouping->dimension_count; i++) {
		struct dimension *dimension = &grouping->dimensions[i];
		dimension->cells = mem_zarray(dimension->code_count, sizeof(*dimension->cells));
		for (uint32_t cell = 0; cell < dimension->store->code_count; cell++) {
			dimension->cells[dimension->steps[cell]] = cell;
			dimension->steps[cell] *= dimension->stride;
		}
	}
	grouping->slot_count = slot_count;
	return true;
}

// Refines the slots by a dimension's codes, or without one by a column's values.
static void hash_pass(struct grouping *grouping, const struct dimension *dimension, unsigned column)
{
	const struct rows *rows = grouping->rows;
	SCOPED(refiner) struct refiner refiner = {.first = !grouping->slot_count};
	for (uint32_t first = 0; first < rows->count; first += BLOCK_ROWS) {
		uint32_t count = MIN(BLOCK_ROWS, rows->count - first);
		int64_t values[BLOCK_ROWS];
		if (dimension)
			rows_read_cells(rows, dimension->store, first, count, values);
		else
			rows_read(rows, column, first, count, values);
		for (uint32_t i = 0; dimension && i < count; i++)
			values[i] = dimension->steps[values[i]];
		refine(&refiner, values, count, grouping->slots + first);
	}
	grouping->slot_count = refiner.pairs.count;
}

static void hash_rows(struct grouping *grouping, uint64_t others)
{
	grouping->slots = bulk_array(grouping->rows->count, sizeof(*grouping->slots));
	for (unsigned i = 0; i < grouping->dimension_count; i++)
		hash_pass(grouping, &grouping->dimensions[i], 0);
	for (; others; others &= others - 1)
		hash_pass(grouping, NULL, __builtin_ctzll(others));
	for (uint32_t position = 0; position < grouping->rows->count; position++)
		if (grouping->slots[position] == grouping->examples.count)
			vec_push(&grouping->examples, position);
}

void grouping_init(struct grouping *grouping, const struct rows *rows, uint64_t columns)
{
	*grouping = (struct grouping){rows};
	uint64_t others = make_dimensions(grouping, columns);
	if (others || !lay_out_slots(grouping))
		hash_rows(grouping, others);
}

void grouping_cleanup(struct grouping *grouping)
{
	for (unsigned i = 0; i < grouping->dimension_count; i++) {
		free(grouping->dimensions[i].steps);
		free(grouping->dimensions[i].cells);
	}
	free(grouping->slots);
	vec_free(&grouping->examples);
}

#define ADD_STEPS(type) \
	do { \
		const type *cells = dimension->store->cells; \
		if (ids) \
			for (size_t i = 0; i < count; i++) \
				slots[i] += steps[cells[ids[first + i]]]; \
		else \
			for (size_t i = 0; i < count; i++) \
				slots[i] += steps[cells[first + i]]; \
	} while (0)

static void add_steps(const struct dimension *dimension, const uint32_t *ids, size_t first, size_t count,
                      uint32_t *restrict slots)
{
	const uint32_t *steps = dimension->steps;
	if (dimension->store->form == STORE_CODES_8)
		ADD_STEPS(uint8_t);
	else if (dimension->store->form == STORE_CODES_16)
		ADD_STEPS(uint16_t);
	else
		ADD_STEPS(uint32_t);
}

const uint32_t *grouping_slots(const struct grouping *grouping, uint32_t first, uint32_t count, uint32_t *scratch)
{
	if (grouping->slots)
		return grouping->slots + first;
	memset(scratch, 0, count * sizeof(*scratch));
	for (unsigned i = 0; i < grouping->dimension_count; i++)
		add_steps(&grouping->dimensions[i], grouping->rows->ids, first, count, scratch);
	return scratch;
}

int64_t grouping_key(const struct grouping *grouping, uint32_t slot, unsigned index)
{
	if (grouping->slots)
		return rows_get(grouping->rows, index, grouping->examples.items[slot]);
	const struct column *column = &grouping->rows->table->columns[index];
	const struct dimension *dimension = find_dimension(grouping, column->store);
	return column->values[dimension->cells[slot / dimension->stride % dimension->code_count]];
}
