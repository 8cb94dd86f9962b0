#include "symbols/rename.h"

#include <fcntl.h>

#include "symbols/addresses.h"
#include "symbols/download.h"
#include "symbols/elf_file.h"
#include "symbols/symbol_index.h"

struct renamer {
	struct names_search search;
	struct symbol_index index;
	bool can_download;
};

bool renamer_open(const struct names_search *search, struct renamer **renamer_out, struct error *err)
{
	SCOPED(renamer) struct renamer *renamer = mem_zalloc(sizeof(*renamer));
	for (size_t i = 0; i < search->path_count; i++) {
		if (faccessat(AT_FDCWD, search->paths[i], R_OK, AT_EACCESS))
			return fail_usage(err, "--symbols %s: %s", search->paths[i], strerror(errno));
		symbol_index_add(&renamer->index, search->paths[i]);
	}
	renamer->search = (struct names_search){
	        .debuginfod = search->debuginfod, .on_download = search->on_download, .index = &renamer->index};
	renamer->can_download = download_is_possible(search);
	*renamer_out = MOVE(renamer);
	return true;
}

static bool parse_build_id(const char *hex, struct build_id *id)
{
	for (id->size = 0; hex && *hex; hex += 2) {
		int high = hex_digit(hex[0]), low = hex_digit(hex[1]);
		if (high < 0 || low < 0 || id->size == BUILD_ID_MOST_BYTES)
			return false;
		id->bytes[id->size++] = high << 4 | low;
	}
	return id->size;
}

bool renamer_may_improve(const struct renamer *renamer, const struct rename_subject *subject)
{
	struct build_id id;
	if ((subject->finished && subject->detail >= DETAIL_LINES) || !parse_build_id(subject->build_id, &id))
		return false;
	if (!subject->finished || renamer->can_download)
		return true;
	for (size_t i = 0; i < renamer->index.files.count; i++)
		if (build_id_equal(&renamer->index.files.items[i].build_id, &id))
			return true;
	return false;
}

static bool is_offset_name(const char *name, const char *module)
{
	size_t length = strlen(module);
	return !strncmp(name, module, length) && !strncmp(name + length, "+0x", 3);
}

bool renamer_improve(const struct renamer *renamer, struct rename_subject *subject, const uint64_t *addresses,
                     size_t count, struct arena *arena, struct frame_name *names_out)
{
	struct names_subject binary = {subject->module ? subject->module : "", subject->path, .root_fd = -1};
	if (!count || !renamer_may_improve(renamer, subject) || !parse_build_id(subject->build_id, &binary.build_id))
		return false;
	SCOPED(names) struct names *names = names_open(&binary);
	names_deepen(names, &renamer->search);
	if (subject->finished && names_detail(names) <= subject->detail)
		return false;
	names_lookup(names, addresses, count, arena, names_out);
	// The recorder had the binary, and we may have only its debug file: a stub's name, say, would be lost.
	bool improved = false;
	for (size_t i = 0; i < count; i++) {
		if (is_offset_name(names_out[i].locations[0].function, binary.module))
			names_out[i].count = 0;
		improved |= names_out[i].count > 0;
	}
	if (improved)
		subject->detail = MAX(subject->detail, names_detail(names));
	return improved;
}

bool renamer_confirms_source(const struct renamer *renamer, const struct rename_subject *subject, uint64_t address,
                             const char *source)
{
	struct names_subject binary = {subject->module ? subject->module : "", subject->path, .root_fd = -1};
	if (!parse_build_id(subject->build_id, &binary.build_id))
		return false;
	SCOPED(names) struct names *names = names_open(&binary);
	names_deepen(names, &renamer->search);
	SCOPED(arena) struct arena arena = {0};
	struct frame_name name;
	names_lookup(names, &address, 1, &arena, &name);
	for (uint32_t i = 0; i < name.count; i++)
		if (name.locations[i].file && !strcmp(name.locations[i].file, source))
			return true;
	return false;
}

void renamer_free(struct renamer *renamer)
{
	if (!renamer)
		return;
	symbol_index_cleanup(&renamer->index);
	free(renamer);
}
