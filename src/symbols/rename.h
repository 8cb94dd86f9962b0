// Improves the names that a trace holds, from files that the recorder did not have or had no time to read.
//
// Files are matched by build id, so a binary without one keeps its names. Any number of threads may use one renamer.
#pragma once

#include "symbols/names.h"

// A binary as a trace describes it. The text is untrusted, and any of it may be NULL.
struct rename_subject {
	const char *module, *path;
	const char *build_id;    // in hex, or a PDB's: see pdb/pdb.h
	bool finished;           // whether the recorder got to the end of naming it
	enum name_detail detail; // the best source that it then found
};

struct renamer;

// Fails, with a usage error, if a path of `search` cannot be read. Without paths it touches no file. Copies `search`.
// Its enclosed files are not searched: see import/enclosed.h.
bool renamer_open(const struct names_search *search, struct renamer **renamer_out, struct error *err);

// Whether renamer_improve could find anything. It makes no system call, so ask before gathering addresses.
bool renamer_may_improve(const struct renamer *renamer, const struct rename_subject *subject);

// False if there is nothing better. Otherwise fills `names_out[i]` for the linked address `addresses[i]`, in `arena`,
// and raises `subject->detail`. A result whose count is 0 means that the frame keeps the name it has.
bool renamer_improve(const struct renamer *renamer, struct rename_subject *subject, const uint64_t *addresses,
                     size_t count, struct arena *arena, struct frame_name *names_out);

// Whether a file with the binary's build id is at hand, whose debug information has `source` at a linked address.
bool renamer_confirms_source(const struct renamer *renamer, const struct rename_subject *subject, uint64_t address,
                             const char *source);

void renamer_free(struct renamer *renamer);
DEFINE_CLEANUP(renamer, renamer_free)
