// A PDB's DBI stream: the sections of the binary, its modules (object files), and which module each byte came from.
//
// Symbols are found by place: the number of a section in the upper 32 bits, and an offset into it in the lower.
#pragma once

#include "symbols/pdb/msf.h"

struct dbi_module {
	uint32_t stream;
	uint32_t symbols_bytes, old_lines_bytes, lines_bytes;
};

struct dbi_contribution {
	uint64_t place;
	uint32_t size, module;
};

struct dbi {
	uint32_t symbols_stream;
	bool is_x86;
	VEC(struct dbi_module) modules;
	VEC(struct dbi_contribution) contributions; // in order
	VEC(struct dbi_section {
		uint64_t address;
		uint32_t size, number;
	}) sections;
	struct buffer omap; // from addresses in a binary that was rearranged after linking, to the linker's
};

static inline uint64_t place_of(uint16_t section, uint32_t offset)
{
	return (uint64_t)section << 32 | offset;
}

// An offset and then a section, as records hold them.
static inline uint64_t cursor_place(struct cursor *cursor)
{
	uint32_t offset = cursor_u32(cursor);
	return place_of(cursor_u16(cursor), offset);
}

// 0 if there is none.
uint32_t dbi_read_age(struct msf *msf);

// What is damaged is left empty.
void dbi_read(struct msf *msf, struct dbi *dbi);

// 0 if the RVA is in no section.
uint64_t dbi_place(const struct dbi *dbi, uint64_t address);

void dbi_cleanup(struct dbi *dbi);
