// Go's function table: the input as a whole table, or after a well-formed header.
#include "base/buffer.h"
#include "support/fuzz_walk.h"
#include "support/unit.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint32_t header[] = {0xfffffff1, 0x04010000, 2, 0, FUZZ_CODE_START, 40, 0, 0, 40, 40};
	SCOPED(buffer) struct buffer bytes = {0};
	struct unwind_tables tables = {0};
	if (!go_table_init(&tables.go, data, size)) {
		buffer_add(&bytes, header, sizeof(header));
		buffer_add(&bytes, data, size);
		if (!go_table_init(&tables.go, (const uint8_t *)bytes.items, bytes.count))
			return 0;
	}
	fuzz_walk(&tables, tables.go.word_bytes == 4, size);
	return 0;
}
