// Follows fields, elements and pointers through untrusted DWARF types. Private to the search for variables.
#pragma once

#include <elfutils/libdw.h>

#include "base/error.h"
#include "symbols/variable.h"

enum {
	MOST_NUMBERS_IN_VARIABLE = 64
};

// `start` has the name and the way to a variable of this type, and `path` is text such as ".queues[2]->depth". Adds the
// number that it ends at, or each of those in a structure or array.
bool variable_path_follow(const struct variable *start, Dwarf_Die *type, const char *path, struct variables *found,
                          struct error *err);

// Roughly as C writes it. The result lives in `arena`.
const char *variable_type_name(Dwarf_Die *type, struct arena *arena);

// The type of a variable or member, or what a type is made from.
bool die_type(Dwarf_Die *die, Dwarf_Die *type_out);
