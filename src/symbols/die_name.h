// The name of the function that a DWARF entry stands for, with its namespaces and classes.
#pragma once

#include <elfutils/libdw.h>

#include "base/idmap.h"
#include "symbols/demangle.h"

// The children of one entry, as a stretch of `children`.
struct die_family {
	size_t first, count;
};

// Set `demangler` and `arena`, and leave the rest zero.
struct die_namer {
	struct demangler *demangler;
	struct arena *arena;
	struct idmap name_ids; // by entry
	VEC(const char *) names;
	struct idmap family_ids; // by parent
	VEC(struct die_family) families;
	VEC(Dwarf_Die) children;
};

// NULL if the entry has no name. The result lives in the arena.
const char *die_name(struct die_namer *namer, Dwarf_Die *die);

void die_namer_cleanup(struct die_namer *namer);
