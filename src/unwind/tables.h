// One binary's unwind tables. The owner keeps the memory; nothing in it is trusted. Addresses are linked addresses,
// and a zeroed table is absent. Any number of threads may read them.
#pragma once

#include "unwind/unwind.h"

// An entry of .eh_frame_hdr's search table. Both addresses count from `index_base`.
struct cfi_entry {
	int32_t function, description;
};

// Call frame information: .eh_frame or .debug_frame, and its functions in order.
struct cfi_table {
	const uint8_t *bytes;
	size_t size;
	uint64_t address; // of `bytes`; for .debug_frame, which has none, any address near the code
	const struct cfi_entry *index;
	size_t index_count;
	uint64_t index_base;
	bool is_debug_frame, is_32_bit;
};

// The function table of Go 1.18 and later.
struct go_table {
	const uint8_t *bytes;
	size_t size;
	uint64_t text_address, function_count;
	uint64_t names_offset, values_offset, functions_offset;
	uint8_t flags_offset; // within a function's record
	uint8_t word_bytes;
};

// 32-bit code that has no table, and in which every function starts by setting up the frame pointer.
struct framed_code {
	const uint8_t *bytes;
	size_t size;
	uint64_t address;
};

struct unwind_tables {
	struct cfi_table eh_frame, debug_frame;
	struct go_table go;
	struct framed_code framed;
	uint64_t entry; // where a process starts; 0 in a library
};

// Reads .eh_frame_hdr, which lies at `address` and is aligned to 4 in memory. Sets the table's address, and its index
// if the header has one.
bool cfi_use_header(struct cfi_table *table, const uint8_t *header, size_t size, uint64_t address);

// For a table without an index: lists up to `capacity` functions, counting from the table's address, and returns how
// many there are. The caller sorts them.
size_t cfi_list(const struct cfi_table *table, struct cfi_entry *entries, size_t capacity);

// False unless a function table begins at `bytes`. `text_address` is left 0 if the table does not state it.
bool go_table_init(struct go_table *table, const uint8_t *bytes, size_t size);

// The start of the function around an address, and its name or NULL.
bool unwind_function(const struct unwind_tables *tables, uint64_t address, uint64_t *start_out, const char **name_out);
