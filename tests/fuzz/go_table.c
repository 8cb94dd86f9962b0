// Go's function table: the input as a whole table, after a well-formed header, or as the flags and frame sizes of
// functions at which the runtime changes stacks.
#include "base/buffer.h"
#include "base/cursor.h"
#include "support/fuzz_walk.h"
#include "support/unit.h"

enum {
	HEADER_BYTES = 72,
	FUNCTION_COUNT = 4,
	RECORD_WORDS = 11
};

static void add_header(struct buffer *out, uint64_t function_count, size_t word_bytes)
{
	buffer_add(out, (uint32_t[]){0xfffffff1, word_bytes << 24 | 1 << 16}, 8);
	const uint64_t words[] = {function_count, 0, FUZZ_CODE_START, HEADER_BYTES, 0, 0, HEADER_BYTES, HEADER_BYTES};
	for (size_t i = 0; i < COUNT_OF(words); i++)
		buffer_add(out, &words[i], word_bytes);
	vec_extend_to(out, HEADER_BYTES);
}

static void add_functions(struct buffer *out, struct cursor in)
{
	static const char names[][20] = {"main.main",           "runtime.goexit",    "runtime.sigpanic",
	                                 "runtime.systemstack", "runtime.nanotime1", "runtime.sigtramp",
	                                 "runtime.sigreturn",   "runtime.schedule"};
	uint32_t list[FUNCTION_COUNT + 1][2], records[FUNCTION_COUNT][RECORD_WORDS] = {0};
	for (size_t i = 0; i <= FUNCTION_COUNT; i++) {
		list[i][0] = i * FUZZ_CODE_BYTES / FUNCTION_COUNT;
		list[i][1] = sizeof(list) + i * sizeof(*records);
	}
	for (size_t i = 0; i < FUNCTION_COUNT; i++) {
		records[i][1] = sizeof(list) + sizeof(records) + cursor_u8(&in) % COUNT_OF(names) * sizeof(*names);
		records[i][4] = sizeof(list) + sizeof(records) + sizeof(names) + cursor_u8(&in) % 16;
		records[i][10] = (cursor_u8(&in) & 3) << 8;
	}
	buffer_add(out, list, sizeof(list));
	buffer_add(out, records, sizeof(records));
	buffer_add(out, names, sizeof(names));
	buffer_add(out, in.at, in.left);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(buffer) struct buffer bytes = {0};
	struct unwind_tables tables = {0};
	if (!go_table_init(&tables.go, data, size)) {
		bool is_named = size && *data & 128;
		add_header(&bytes, is_named ? FUNCTION_COUNT : 2, is_named ? 8 : 4);
		if (is_named)
			add_functions(&bytes, cursor_over(data, size));
		else
			buffer_add(&bytes, data, size);
		if (!go_table_init(&tables.go, (const uint8_t *)bytes.items, bytes.count))
			return 0;
	}
	fuzz_walk(&tables, tables.go.word_bytes == 4, size);
	return 0;
}
