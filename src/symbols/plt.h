// The stubs through which a binary calls functions that are bound at run time. A zeroed list is ready.
#pragma once

#include "symbols/symtab.h"

struct plt_stub {
	uint64_t address, end;
	const char *target; // a symbol, owned by the file
	uint64_t resolver;  // without a target: the function that picks one of the binary's own, as for strlen
};

struct plt {
	VEC(struct plt_stub) stubs;
	bool loaded;
};

// The stub around `address`, or NULL. Relocations can be many, so they are read when a stub is first asked for.
const struct plt_stub *plt_find(struct plt *plt, struct elf_file *file, uint64_t address);

// Reads all of `stubs`.
void plt_load(struct plt *plt, struct elf_file *file);

void plt_cleanup(struct plt *plt);
