// The symbols of a binary that name data. A zeroed list is empty.
#pragma once

#include "base/strings.h"
#include "symbols/names_files.h"

struct data_symbols {
	struct strings names;
	VEC(uint64_t) addresses; // by id; 0 if the name has several, or one for each thread
};

void data_symbols_read(struct data_symbols *symbols, struct names *names);
void data_symbols_cleanup(struct data_symbols *symbols);

// 0 if it is unknown.
uint64_t data_symbols_address(const struct data_symbols *symbols, const char *name, size_t length);

// A program may have a copy of a library's variable, which the library then uses too. This gives the slot of the GOT
// that says where the variable linked at `address` really is, or 0 if it cannot have moved.
uint64_t data_symbol_slot(struct elf_file *binary, uint64_t address);
