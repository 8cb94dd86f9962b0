#include "query/arrangement.h"

#include "base/bulk.h"
#include "query/aggregate.h"
#include "query/order.h"

// Each column is two keys: whether it has a value, and the value.
static int64_t get_key(const void *context, unsigned source, uint32_t slot)
{
	const struct grouping *grouping = context;
	int64_t raw = grouping_key(grouping, slot, source / 2);
	raw = !raw && rows_type(grouping->rows, source / 2) == TYPE_TEXT ? MISSING : raw;
	return source % 2 ? raw : raw != MISSING;
}

// The place of each slot's first row.
static uint32_t *place_slots(const struct grouping *grouping, const struct arranged_column *columns, size_t count)
{
	SCOPED(mem) uint32_t *starts = slot_starts(grouping);
	SCOPED(vec) VEC(struct sort_key) keys = {0};
	for (const struct arranged_column *each = columns; each < columns + count; each++) {
		vec_push(&keys, (struct sort_key){TYPE_FLAG, each->descending, 2 * each->column});
		vec_push(&keys, (struct sort_key){rows_type(grouping->rows, each->column), each->descending,
		                                  2 * each->column + 1});
	}
	SCOPED(vec) VEC(uint32_t) slots = {0};
	for (uint32_t slot = 0; slot < grouping->slot_count; slot++)
		if (starts[slot] < starts[slot + 1])
			vec_push(&slots, slot);
	order_sort(&(struct order){grouping->rows->model, keys.items, keys.count, get_key, grouping}, slots.items,
	           slots.count, 0);
	uint32_t *places = bulk_array(grouping->slot_count, sizeof(*places)), place = 0;
	VEC_FOR(slot, &slots) {
		places[*slot] = place;
		place += starts[*slot + 1] - starts[*slot];
	}
	return places;
}

uint32_t *arrange_rows(const struct rows *rows, const struct arranged_column *columns, size_t count)
{
	uint64_t bits = 0;
	for (size_t i = 0; i < count; i++)
		bits |= column_bit(columns[i].column);
	SCOPED(grouping) struct grouping grouping;
	grouping_init(&grouping, rows, bits);
	SCOPED(mem) uint32_t *places = place_slots(&grouping, columns, count);
	uint32_t *positions = bulk_array(rows->count, sizeof(*positions));
	for (uint32_t first = 0; first < rows->count; first += BLOCK_ROWS) {
		uint32_t row_count = MIN(BLOCK_ROWS, rows->count - first), scratch[BLOCK_ROWS];
		const uint32_t *slots = grouping_slots(&grouping, first, row_count, scratch);
		for (uint32_t i = 0; i < row_count; i++)
			positions[places[slots[i]]++] = first + i;
	}
	return positions;
}
