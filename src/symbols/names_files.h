// What `struct names` has opened, for searches by name. It is valid until the names are deepened or freed.
#pragma once

#include <elfutils/libdw.h>

#include "symbols/names.h"
#include "symbols/plt.h"

struct names_files {
	struct image *image;
	struct elf_file *binary; // NULL if it has no sections
	struct elf_file *const *all;
	size_t count;
	const struct symtab *symbols;
	struct plt *plt;
	Dwarf *dwarf; // or NULL
};

struct names_files names_files(struct names *names);
