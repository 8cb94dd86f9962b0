// The layout of .eh_frame, .eh_frame_hdr and .debug_frame.
#include "unwind/cfi.h"

#include <dwarf.h>

#include "base/search.h"

enum {
	// The largest compiled functions need a tenth of this.
	ENTRY_MOST_BYTES = 1 << 20
};

static uint64_t read_number(struct cursor *cursor, uint8_t encoding, bool is_32_bit)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
		return is_32_bit ? cursor_u32(cursor) : cursor_u64(cursor);
	case DW_EH_PE_uleb128:
		return cursor_uleb(cursor);
	case DW_EH_PE_sleb128:
		return cursor_sleb(cursor);
	case DW_EH_PE_udata2:
		return cursor_u16(cursor);
	case DW_EH_PE_sdata2:
		return (int16_t)cursor_u16(cursor);
	case DW_EH_PE_udata4:
		return cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return (int32_t)cursor_u32(cursor);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(cursor);
	default:
		cursor_fail(cursor);
		return 0;
	}
}

// `here` is the address of the field itself.
static uint64_t read_address(struct cursor *cursor, uint8_t encoding, uint64_t here, bool is_32_bit)
{
	uint64_t address = read_number(cursor, encoding, is_32_bit);
	if ((encoding & 0xf0) == DW_EH_PE_pcrel)
		address += here;
	else if (encoding & 0xf0)
		cursor_fail(cursor);
	return is_32_bit ? (uint32_t)address : address;
}

struct entry {
	struct cursor body;
	bool is_common;
	uint64_t common_offset;
};

// Steps over one entry. False at the end of the table.
static bool read_entry(const struct cfi_table *table, struct cursor *rest, struct entry *entry)
{
	uint64_t length = cursor_u32(rest);
	bool is_long = length == UINT32_MAX;
	entry->body = cursor_split(rest, is_long ? cursor_u64(rest) : length);
	if (!entry->body.left)
		return false;
	uint64_t id_offset = entry->body.at - table->bytes;
	bool has_long_id = is_long && table->is_debug_frame;
	uint64_t id = has_long_id ? cursor_u64(&entry->body) : cursor_u32(&entry->body);
	entry->is_common = table->is_debug_frame ? id == (has_long_id ? UINT64_MAX : UINT32_MAX) : id == 0;
	entry->common_offset = table->is_debug_frame ? id : id_offset - id;
	if (entry->body.left > ENTRY_MOST_BYTES)
		cursor_fail(&entry->body);
	return true;
}

static bool read_augmentation(const char *letters, struct cursor data, struct cfi_function *function)
{
	for (; *letters; letters++) {
		if (*letters == 'R')
			function->address_encoding = cursor_u8(&data);
		else if (*letters == 'S')
			function->is_signal_frame = true;
		else if (*letters == 'L')
			cursor_u8(&data);
		else if (*letters == 'P')
			read_number(&data, cursor_u8(&data), function->is_32_bit);
		else
			return false;
	}
	return !data.failed;
}

static bool read_common(const struct cfi_table *table, uint64_t offset, struct cfi_function *function)
{
	struct cursor rest = cursor_at(table->bytes, table->size, offset);
	struct entry entry;
	if (!read_entry(table, &rest, &entry) || !entry.is_common)
		return false;
	struct cursor *body = &entry.body;
	uint8_t version = cursor_u8(body);
	// No known augmentation is longer, and a long one would be read again for every function.
	if (body->left > 8 && !memchr(body->at, 0, 8))
		return false;
	const char *letters = cursor_string(body);
	if (version >= 4)
		cursor_take(body, 2); // the sizes of an address and of a segment selector
	*function = (struct cfi_function){.is_32_bit = table->is_32_bit, .has_augmentation = letters[0] == 'z'};
	function->code_factor = cursor_uleb(body);
	function->data_factor = cursor_sleb(body);
	function->return_column = version == 1 ? cursor_u8(body) : cursor_uleb(body);
	struct cursor data = cursor_split(body, function->has_augmentation ? cursor_uleb(body) : 0);
	function->common_program = *body;
	return read_augmentation(letters + function->has_augmentation, data, function) && !body->failed;
}

static bool read_function(const struct cfi_table *table, struct entry *entry, struct cfi_function *function)
{
	if (entry->is_common || !read_common(table, entry->common_offset, function))
		return false;
	struct cursor *body = &entry->body;
	uint64_t here = table->address + (body->at - table->bytes);
	function->start = read_address(body, function->address_encoding, here, table->is_32_bit);
	function->end = function->start + read_number(body, function->address_encoding, table->is_32_bit);
	if (function->has_augmentation)
		cursor_take(body, cursor_uleb(body));
	function->program = *body;
	return !body->failed;
}

static bool read_indexed(const struct cfi_table *table, size_t position, struct cfi_function *function)
{
	if (position >= table->index_count)
		return false;
	uint64_t offset = table->index_base + table->index[position].description - table->address;
	struct cursor rest = cursor_at(table->bytes, table->size, offset);
	struct entry entry;
	return read_entry(table, &rest, &entry) && read_function(table, &entry, function);
}

// How many functions start at or before the address.
static size_t count_up_to(const struct cfi_table *table, uint64_t address)
{
	int64_t wanted = (int64_t)(address - table->index_base);
	return COUNT_BEFORE(table->index_count, i, table->index[i].function <= wanted);
}

static bool find_in(const struct cfi_table *table, uint64_t address, struct cfi_function *function)
{
	// A signal trampoline ends with its system call, so a thread inside that call is just past its end.
	return read_indexed(table, count_up_to(table, address) - 1, function) && function->start <= address &&
	       (address < function->end || (function->is_signal_frame && address == function->end));
}

bool cfi_find(const struct unwind_tables *tables, uint64_t address, struct cfi_function *function_out)
{
	return find_in(&tables->eh_frame, address, function_out) ||
	       find_in(&tables->debug_frame, address, function_out);
}

bool cfi_find_next(const struct unwind_tables *tables, uint64_t address, struct cfi_function *function_out)
{
	return read_indexed(&tables->eh_frame, count_up_to(&tables->eh_frame, address), function_out);
}

bool cfi_use_header(struct cfi_table *table, const uint8_t *header, size_t size, uint64_t address)
{
	struct cursor cursor = cursor_over(header, size);
	uint8_t version = cursor_u8(&cursor);
	uint8_t address_encoding = cursor_u8(&cursor);
	uint8_t count_encoding = cursor_u8(&cursor);
	uint8_t index_encoding = cursor_u8(&cursor);
	table->address = read_address(&cursor, address_encoding, address + 4, table->is_32_bit);
	if (version != 1 || cursor.failed)
		return false;
	uint64_t count = read_number(&cursor, count_encoding, table->is_32_bit);
	if (index_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) && count <= cursor.left / sizeof(struct cfi_entry) &&
	    (uintptr_t)cursor.at % _Alignof(struct cfi_entry) == 0) {
		table->index = (const struct cfi_entry *)cursor.at;
		table->index_count = count;
		table->index_base = address;
	}
	return true;
}

size_t cfi_list(const struct cfi_table *table, struct cfi_entry *entries, size_t capacity)
{
	size_t count = 0;
	for (struct cursor rest = cursor_over(table->bytes, table->size); rest.left;) {
		size_t offset = table->size - rest.left;
		struct entry entry;
		struct cfi_function function;
		// A linker leaves the descriptions of discarded functions behind, at address 0.
		if (!read_entry(table, &rest, &entry) || !read_function(table, &entry, &function) || !function.start ||
		    function.end <= function.start)
			continue;
		int64_t distance = (int64_t)(function.start - table->address);
		if (distance != (int32_t)distance)
			continue;
		if (count < capacity)
			entries[count] = (struct cfi_entry){(int32_t)distance, (int32_t)offset};
		count++;
	}
	return count;
}
