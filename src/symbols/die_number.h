// A number that a DWARF entry may have as an attribute.
#pragma once

#include <elfutils/libdw.h>

static inline uint64_t die_number(Dwarf_Die *die, unsigned code, uint64_t otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;
	return dwarf_formudata(dwarf_attr(die, code, &attribute), &value) ? otherwise : value;
}
