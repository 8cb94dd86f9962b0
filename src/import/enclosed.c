#include "import/enclosed.h"

#include <strings.h>

#include "symbols/frame_name.h"
#include "symbols/pdb/pdb.h"

static bool has_name(const struct enclosed_file *file, const char *build_id)
{
	size_t length = strlen(file->name);
	return !strncasecmp(build_id, file->name, length) && build_id[length] == '/';
}

static enum name_detail write_names(struct import *import, const struct frame_set *frames, struct pdb *pdb)
{
	size_t count = frames->addresses.count;
	SCOPED(arena) struct arena arena = {0};
	struct frame_name *names = arena_alloc(&arena, count * sizeof(*names));
	enum name_detail detail = pdb_lookup(pdb, frames->addresses.items, count, &arena, names);
	for (size_t i = 0; i < count; i++)
		frame_name_write(import->writer, idmap_get(&frames->ids, frames->addresses.items[i]), &names[i]);
	return detail;
}

enum name_detail enclosed_name_frames(struct import *import, const struct frame_set *frames)
{
	if (!frames->addresses.count || !build_id_is_pdb(frames->build_id))
		return DETAIL_NONE;
	for (size_t i = 0; i < import->search->enclosed_count; i++) {
		const struct enclosed_file *file = &import->search->enclosed[i];
		if (!has_name(file, frames->build_id))
			continue;
		SCOPED(pdb) struct pdb *pdb = NULL;
		struct error err;
		if (!pdb_open_memory(file->bytes, &pdb, &err)) {
			import_warn(import, "%s in the archive is not used: %s", file->name, err.text);
		} else if (pdb_matches(pdb, frames->build_id)) {
			enum name_detail detail = write_names(import, frames, pdb);
			if (!pdb_is_damaged(pdb))
				return detail;
			import_warn(import, "%s in the archive is cut or damaged: only its intact part is used",
			            file->name);
			break;
		}
	}
	return DETAIL_NONE;
}
