// One unit's DWARF line table, versions 2 to 5, run once past the wanted addresses.
//
// libdw's reader stores and sorts every row, which takes longer than the rest of a lookup, lets the rows of discarded
// functions shadow real ones, and can be made to allocate without bound.
#pragma once

#include "base/arena.h"
#include "symbols/elf_file.h"

struct line_file {
	const char *name;
	uint64_t folder;
	const char *path; // once asked for
};

struct line_files {
	struct line_file *items;
	size_t count, capacity;
};

struct line_answer {
	uint64_t address;
	uint64_t file;
	uint32_t line;
	bool found;
};

// Start it zeroed, and reuse it from unit to unit.
struct line_table {
	const char *build_folder;
	struct line_files folders, files;
	struct cursor program;
	const uint8_t *operand_counts;
	uint8_t instruction_bytes, line_range, opcode_base;
	int8_t line_base;
};

// Reads the header at `offset` in .debug_line. If it is unusable the table is empty. `build_folder` may be NULL.
void line_table_read(struct line_table *table, struct elf_file *file, uint64_t offset, const char *build_folder);

// Fills in `answers`, which are in order of address.
void line_table_find(const struct line_table *table, struct line_answer *answers, size_t count);

// The path of a file by its number, or NULL. It lives in `arena`.
const char *line_table_path(struct line_table *table, uint64_t number, struct arena *arena);

void line_table_cleanup(struct line_table *table);
