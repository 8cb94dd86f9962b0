#include "symbols/symbol_index.h"

#include <fcntl.h>
#include <fts.h>

#include "base/file.h"
#include "symbols/elf_file.h"

static bool has_pdb_ending(const char *name)
{
	const char *dot = strrchr(name, '.');
	return dot && (!strcasecmp(dot, ".pdb") || !strcasecmp(dot, ".pd_"));
}

void symbol_index_add(struct symbol_index *index, const char *path)
{
	char *const roots[] = {(char *)path, NULL};
	// Links to files are followed, as build-id folders are made of them. Links to folders could lead anywhere.
	FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
	if (!tree)
		return;
	for (FTSENT *entry; (entry = fts_read(tree));) {
		if (entry->fts_info != FTS_F && entry->fts_info != FTS_SL)
			continue;
		// A symbol store can hold very many PDBs, so they are opened only when one of that name is wanted.
		bool is_pdb = has_pdb_ending(entry->fts_name), is_root = entry->fts_level == FTS_ROOTLEVEL;
		SCOPED(elf_file)
		struct elf_file *file =
		        is_pdb ? NULL : elf_file_open(file_open_regular(AT_FDCWD, entry->fts_path), true);
		if (is_pdb || (is_root && !file))
			vec_push(&index->pdbs, (struct indexed_pdb){mem_strdup(entry->fts_path), is_root});
		if (file && file->build_id.size)
			vec_push(&index->files, (struct indexed_file){file->build_id, mem_strdup(entry->fts_path)});
	}
	fts_close(tree);
}

void symbol_index_cleanup(struct symbol_index *index)
{
	VEC_FOR(file, &index->files)
		free(file->path);
	vec_free(&index->files);
	VEC_FOR(file, &index->pdbs)
		free(file->path);
	vec_free(&index->pdbs);
}
