// Names the addresses of one Windows binary from its PDB: functions, public names, lines and inlined calls.
//
// The file is untrusted. Each `struct pdb` belongs to one thread at a time.
#pragma once

#include "base/cursor.h"
#include "symbols/names.h"

// A Windows binary's build id is "ntdll.pdb/" and then its PDB's GUID and age, as a symbol store spells them.
static inline bool build_id_is_pdb(const char *build_id)
{
	return build_id && strchr(build_id, '/');
}

struct pdb;

// Takes over `fd`, also on failure.
bool pdb_open(int fd, struct pdb **pdb_out, struct error *err);

// The bytes are borrowed.
bool pdb_open_memory(struct cursor bytes, struct pdb **pdb_out, struct error *err);

// Compares the GUID and the age; the name in the build id does not matter.
bool pdb_matches(const struct pdb *pdb, const char *build_id);

// Fills `names_out[i]` for the RVA `addresses[i]`, in `arena`; its count is 0 if nothing names it. Addresses are in any
// order. Returns the best detail that any of them got.
enum name_detail pdb_lookup(struct pdb *pdb, const uint64_t *addresses, size_t count, struct arena *arena,
                            struct frame_name *names_out);

// Whether a lookup needed a part that is cut off or damaged.
bool pdb_is_damaged(const struct pdb *pdb);

void pdb_free(struct pdb *pdb);
DEFINE_CLEANUP(pdb, pdb_free)
