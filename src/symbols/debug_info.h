// Source lines and inlined calls from untrusted DWARF.
#pragma once

#include <elfutils/libdw.h>

#include "symbols/demangle.h"
#include "symbols/elf_file.h"
#include "symbols/names.h"

// An address and what is known of it.
struct spot {
	uint64_t address;
	struct location *locations; // the real function first; its name is NULL if it is not known yet
	uint32_t count;
};

// NULL if the file has no usable DWARF. libdw is shown only the sections that lookups need, so it opens no other file
// by itself. End the result with dwarf_end before freeing `file`.
Dwarf *debug_info_open(struct elf_file *file);

// Adds lines and inlined calls to `spots`, which are in order of address, without repeats, and have one location each.
void debug_info_describe(Dwarf *dwarf, struct elf_file *file, struct spot *spots, size_t count,
                         struct demangler *demangler, struct arena *arena);
