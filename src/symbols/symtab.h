// The functions of one binary by address, gathered from the symbol tables of all its files. A zeroed table is empty.
#pragma once

#include "symbols/elf_file.h"
#include "trace/events.h"

struct elf_symbol {
	uint64_t address;
	const char *name; // as in the file, which owns it
	uint32_t size;    // for a sizeless symbol, what is left of its section
	uint32_t outer;   // 1 + the index of the sized symbol that this one starts in, or 0
	uint16_t cost;    // among aliases, the lowest wins
	bool sizeless;
	bool is_label;    // it has no type
	bool is_resolver; // it is not the function, but picks one for this processor
};

struct symtab {
	VEC(struct elf_symbol) symbols;
	enum name_detail detail;
};

// Adds .symtab and .dynsym. `file` must outlive the table.
void symtab_add(struct symtab *table, struct elf_file *file);

// The same without sorting or merging aliases, for a search by name.
void symtab_list(struct symtab *table, struct elf_file *file);

// The symbol around `address`; failing that, a sizeless one just before it; or NULL.
const struct elf_symbol *symtab_find(const struct symtab *table, uint64_t address);

void symtab_cleanup(struct symtab *table);
