// What the readers of a PDB's streams share while they name one set of addresses.
#pragma once

#include "base/idmap.h"
#include "symbols/addresses.h"
#include "symbols/demangle.h"
#include "symbols/effort.h"
#include "symbols/names.h"
#include "symbols/pdb/dbi.h"

struct pdb_spot {
	uint64_t place;
	struct location real; // its function is NULL while it is not known
	uint64_t line_place;  // where the line of `real` starts
	VEC(struct location) inlined;
};

struct pdb_spots {
	struct pdb_spot *first, *end;
};

// The records of the stream of types, or of ids, which are read when one is first needed.
struct pdb_records {
	bool is_read;
	struct buffer bytes;
	uint32_t first_index;
	VEC(uint32_t) offsets;
};

struct pdb_lookup {
	struct msf *msf;
	struct dbi dbi;
	struct arena *arena;
	VEC(struct pdb_spot) spots; // in order, without repeats
	struct effort effort;
	struct demangler demangler;
	struct buffer file_names;
	struct pdb_records types, ids;
	VEC(const char *) texts;
	struct idmap file_texts, id_texts; // to positions in `texts`, from 1
};

static inline struct pdb_spot *pdb_spot_from(const struct pdb_lookup *lookup, uint64_t place)
{
	return lookup->spots.items +
	       addresses_below(lookup->spots.items, lookup->spots.count, sizeof(struct pdb_spot), place);
}

static inline struct pdb_spots pdb_spots_in(const struct pdb_lookup *lookup, uint64_t place, uint64_t size)
{
	return (struct pdb_spots){pdb_spot_from(lookup, place), pdb_spot_from(lookup, place + size)};
}

#define SPOTS_FOR(spot, lookup, spots) \
	for (struct pdb_spot *spot = (spots).first; spot < (spots).end && effort_step(&(lookup)->effort); spot++)

// Steps over a symbol or type record, and returns what follows its kind.
static inline struct cursor cursor_record(struct cursor *records, uint16_t *kind_out)
{
	struct cursor record = cursor_split(records, cursor_u16(records));
	*kind_out = cursor_u16(&record);
	return record;
}

// Gives spots the functions, lines and inlined calls that one module has for them.
void pdb_describe_module(struct pdb_lookup *lookup, const struct dbi_module *module);

// Gives the spots that have no function yet the public name before them.
void pdb_describe_publics(struct pdb_lookup *lookup);

// These results live in the arena.

// A linker's name for a function, as people know it.
const char *pdb_public_name(struct pdb_lookup *lookup, const char *symbol);

// The full name of an inlined function, from the stream of ids.
const char *pdb_id_name(struct pdb_lookup *lookup, uint32_t id);

// NULL if there is none at that offset of the table of names.
const char *pdb_file_name(struct pdb_lookup *lookup, uint32_t offset);
