// Call frame information: the input as a whole table, and as the instructions of one well-formed function.
#include "base/buffer.h"
#include "base/cursor.h"
#include "support/fuzz_walk.h"
#include "support/unit.h"

static void walk_table(const void *bytes, size_t size, uint8_t options)
{
	struct cfi_entry index[8];
	struct unwind_tables tables = {
	        .eh_frame = {bytes, size, .index = index, .is_debug_frame = options & 2, .is_32_bit = options & 1},
	        .entry = options & 4 ? FUZZ_CODE_START : 0,
	};
	size_t count = cfi_list(&tables.eh_frame, index, COUNT_OF(index));
	tables.eh_frame.index_count = MIN(count, COUNT_OF(index));
	fuzz_walk(&tables, options & 1, options);
}

static void walk_function(struct cursor program, uint8_t options)
{
	// Version 1, "zRS" or "zRL", factors 1 and -4, the return address's column, four-byte addresses.
	uint8_t common[] = {
	        16, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', options & 8 ? 'S' : 'L', 0, 1, 0x7c, options & 1 ? 8 : 16,
	        2,  3, 0, 0};
	uint32_t header[] = {13 + program.left, sizeof(common) + 4, FUZZ_CODE_START, FUZZ_CODE_BYTES * 3 / 4};
	SCOPED(buffer) struct buffer table = {0};
	buffer_add(&table, common, sizeof(common));
	buffer_add(&table, header, sizeof(header));
	buffer_add_char(&table, 0);
	buffer_add(&table, program.at, program.left);
	walk_table(table.items, table.count, options & ~2);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cfi_table table = {0};
	cfi_use_header(&table, data, size, 0);

	struct cursor input = cursor_over(data, size);
	uint8_t options = cursor_u8(&input);
	if (options & 16)
		walk_table(input.at, input.left, options);
	else
		walk_function(input, options);
	return 0;
}
