// Gives rows that agree in some columns the same slot. Slots are small numbers, so that totals live in plain arrays.
//
// Where the columns are lookups with few enough combinations, a slot is computed from the row's cells, and some slots
// have no rows. Otherwise the rows are hashed once, and each slot has some.
#pragma once

#include "query/rows.h"

// The group columns that are lookups through one store.
struct dimension {
	const struct store *store;
	uint32_t *steps; // by cell: its code times the stride. Cells that agree in those columns share a code.
	uint32_t *cells; // by code: one such cell
	uint32_t code_count, stride;
};

struct grouping {
	const struct rows *rows;
	uint32_t slot_count;

	struct dimension dimensions[TABLE_MOST_STORES];
	unsigned dimension_count;

	uint32_t *slots;        // by position, if the rows were hashed
	VEC(uint32_t) examples; // then, by slot, the position of a row
};

// The columns are a set of bits, and loaded. With none, there is one slot.
void grouping_init(struct grouping *grouping, const struct rows *rows, uint64_t columns);
void grouping_cleanup(struct grouping *grouping);

// The slots of at most BLOCK_ROWS rows, which may be put in `scratch`. Any number of threads may call this.
const uint32_t *grouping_slots(const struct grouping *grouping, uint32_t first, uint32_t count, uint32_t *scratch);

// The value of one of the group columns in a slot.
int64_t grouping_key(const struct grouping *grouping, uint32_t slot, unsigned column);
