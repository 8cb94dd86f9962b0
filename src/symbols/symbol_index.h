// The ELF files under the paths that the user named, by build id, and the files that may be PDBs. Never changes once
// built.
#pragma once

#include "base/vec.h"
#include "symbols/image.h"

struct indexed_file {
	struct build_id build_id;
	char *path;
};

struct symbol_index {
	VEC(struct indexed_file) files;
	VEC(struct indexed_pdb {
		char *path;
		bool is_named_by_user;
	}) pdbs;
};

// Adds a file, or a folder in depth. What cannot be read, or has no build id, is passed over.
void symbol_index_add(struct symbol_index *index, const char *path);

void symbol_index_cleanup(struct symbol_index *index);
