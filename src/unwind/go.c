#include "unwind/go.h"

#include "base/cursor.h"
#include "base/scope.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1

enum {
	FLAG_TOP_FRAME = 1,
	FLAG_WRITES_SP = 2,
	NAME_MOST_BYTES = 64 << 10,
	SIZES_MOST_BYTES = 16 << 10,
};

bool go_table_init(struct go_table *table, const uint8_t *bytes, size_t size)
{
	struct cursor header = cursor_over(bytes, size);
	uint32_t magic = cursor_u32(&header);
	if (magic != MAGIC_GO_1_18 && magic != MAGIC_GO_1_20)
		return false;
	uint16_t padding = cursor_u16(&header);
	uint8_t instruction_step = cursor_u8(&header);
	uint8_t word_bytes = cursor_u8(&header);
	if (padding || instruction_step != 1 || (word_bytes != 4 && word_bytes != 8))
		return false;
	enum {
		FUNCTION_COUNT,
		FILE_COUNT,
		TEXT,
		NAMES,
		UNITS,
		FILES,
		VALUES,
		FUNCTIONS,
		WORD_COUNT
	};
	uint64_t words[WORD_COUNT] = {0};
	for (size_t i = 0; i < WORD_COUNT; i++)
		cursor_read(&header, &words[i], word_bytes);
	// The list of functions ends with one more entry, for the end of the code.
	if (header.failed || words[NAMES] >= size || words[VALUES] >= size || words[FUNCTIONS] >= size ||
	    !words[FUNCTION_COUNT] || words[FUNCTION_COUNT] >= (size - words[FUNCTIONS] + 4) / 8)
		return false;
	*table = (struct go_table){
	        .bytes = bytes,
	        .size = size,
	        .text_address = words[TEXT],
	        .function_count = words[FUNCTION_COUNT],
	        .names_offset = words[NAMES],
	        .values_offset = words[VALUES],
	        .functions_offset = words[FUNCTIONS],
	        .flags_offset = magic == MAGIC_GO_1_18 ? 37 : 41,
	        .word_bytes = word_bytes,
	};
	return true;
}

static struct cursor table_at(const struct go_table *table, uint64_t offset, size_t most_bytes)
{
	struct cursor cursor = cursor_at(table->bytes, table->size, offset);
	cursor.left = MIN(cursor.left, most_bytes);
	return cursor;
}

static uint32_t number_at(const struct go_table *table, uint64_t offset)
{
	struct cursor cursor = cursor_at(table->bytes, table->size, offset);
	return cursor_u32(&cursor);
}

static uint64_t function_start(const struct go_table *table, uint64_t position)
{
	return table->text_address + number_at(table, table->functions_offset + position * 8);
}

bool go_find(const struct go_table *table, uint64_t address, struct go_function *function_out)
{
	uint64_t low = 0, high = table->function_count;
	if (!high || address < function_start(table, low) || address >= function_start(table, high))
		return false;
	while (high - low > 1) {
		uint64_t middle = (low + high) / 2;
		if (function_start(table, middle) <= address)
			low = middle;
		else
			high = middle;
	}
	uint64_t record = table->functions_offset + number_at(table, table->functions_offset + low * 8 + 4);
	struct cursor name = table_at(table, table->names_offset + number_at(table, record + 4), NAME_MOST_BYTES);
	struct cursor flags = table_at(table, record + table->flags_offset, 1);
	*function_out = (struct go_function){
	        .start = function_start(table, low),
	        .name = cursor_string(&name),
	        .sizes_offset = number_at(table, record + 16),
	        .flags = cursor_u8(&flags),
	};
	return !name.failed && !flags.failed;
}

enum go_role go_role(const struct go_function *function)
{
	// mcall abandons the goroutine and starts the scheduler afresh at the top of the thread's own stack.
	static const struct {
		const char *name;
		enum go_role role;
	} known[] = {
	        {"runtime.goexit", GO_FIRST},
	        {"runtime.mstart", GO_FIRST},
	        {"runtime.rt0_go", GO_FIRST},
	        {"runtime.mcall", GO_FIRST},
	        {"runtime.asyncPreempt", GO_INJECTED},
	        {"runtime.sigpanic", GO_INJECTED},
	        {"runtime.systemstack", GO_SWITCH},
	        {"runtime.morestack", GO_SWITCH},
	        {"runtime.asmcgocall", GO_SWITCH},
	        {"runtime.nanotime1", GO_BORROWS},
	        {"runtime.walltime", GO_BORROWS},
	        {"time.now", GO_BORROWS},
	        {"runtime.sigtramp", GO_SIGNAL},
	        {"runtime.sigreturn", GO_SIGNAL_END},
	        {"runtime.sigreturn__sigaction", GO_SIGNAL_END},
	        {"runtime.schedule", GO_SCHEDULER},
	        {"runtime.goschedImpl", GO_SCHEDULER},
	        {"runtime.preemptPark", GO_SCHEDULER},
	};
	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (!strcmp(function->name, known[i].name))
			return known[i].role;
	if (!strncmp(function->name, "_rt0_", 5))
		return GO_FIRST;
	return function->flags & (FLAG_TOP_FRAME | FLAG_WRITES_SP) ? GO_OTHER_CALLER : GO_CALLED;
}

bool go_frame_bytes(const struct go_table *table, const struct go_function *function, uint64_t address,
                    int32_t *bytes_out)
{
	if (!function->sizes_offset)
		return false;
	// Pairs of a zigzag change in size and the length of the code that has the new size. No change ends the list.
	struct cursor pairs = table_at(table, table->values_offset + function->sizes_offset, SIZES_MOST_BYTES);
	uint32_t bytes = UINT32_MAX;
	for (uint64_t end = function->start; end <= address;) {
		uint32_t change = cursor_uleb(&pairs);
		if (!change)
			return false;
		bytes += change & 1 ? ~(change >> 1) : change >> 1;
		end += cursor_uleb(&pairs);
	}
	if (bytes >= 1 << 30)
		return false;
	*bytes_out = (int32_t)bytes;
	return true;
}
