#include "symbols/rename.h"

#include <fcntl.h>

#include "base/parse.h"
#include "symbols/addresses.h"
#include "symbols/download.h"
#include "symbols/elf_file.h"
#include "symbols/pdb/search.h"
#include "symbols/symbol_index.h"

struct renamer {
	struct names_search search;
	struct symbol_index index;
	struct symbol_path symbol_path;
	bool can_download;
};

static bool add_to_index(void *context, const char *path, struct error *err)
{
	struct renamer *renamer = context;
	if (faccessat(AT_FDCWD, path, R_OK, AT_EACCESS))
		return fail_usage(err, "%s: %s", path, strerror(errno));
	symbol_index_add(&renamer->index, path);
	return true;
}

static bool add_path(struct renamer *renamer, const char *path, struct error *err)
{
	if (!is_symbol_path(path))
		return add_to_index(renamer, path, err) || fail_usage(err, "--symbols %s: %s", path, strerror(errno));
	return symbol_path_add(&renamer->symbol_path, path, add_to_index, renamer, err) || fail_while(err, "--symbols");
}

// A mistake in these must not stop the analysis of a trace that has no use for them.
static void add_variables(struct renamer *renamer)
{
	static const char *const names[] = {"_NT_SYMBOL_PATH", "_NT_ALT_SYMBOL_PATH"};
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const char *text = getenv(names[i]);
		struct error err;
		if (text && !symbol_path_add(&renamer->symbol_path, text, NULL, NULL, &err))
			pdb_notify(&renamer->search, "%s: %s", names[i], err.text);
	}
}

bool renamer_open(const struct names_search *search, struct renamer **renamer_out, struct error *err)
{
	SCOPED(renamer) struct renamer *renamer = mem_zalloc(sizeof(*renamer));
	renamer->search = (struct names_search){.debuginfod = search->debuginfod,
	                                        .on_download = search->on_download,
	                                        .index = &renamer->index,
	                                        .on_notice = search->on_notice,
	                                        .offline = search->offline};
	for (size_t i = 0; i < search->path_count; i++)
		if (!add_path(renamer, search->paths[i], err))
			return false;
	if (search->debuginfod)
		add_variables(renamer);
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
	if (subject->finished && subject->detail >= DETAIL_LINES)
		return false;
	if (build_id_is_pdb(subject->build_id))
		return renamer->index.pdbs.count || renamer->symbol_path.sources.count;
	struct build_id id;
	if (!parse_build_id(subject->build_id, &id))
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
	return !strncmp(name, module, length) && starts_with(name + length, "+0x");
}

// Addresses to name, and the result.
struct request {
	const struct names_search *search;
	const uint64_t *addresses;
	size_t count;
	struct arena *arena;
	struct frame_name *names;
	enum name_detail detail;
};

// The search goes on past a damaged file.
static bool on_pdb(void *context, struct pdb *pdb, const char *where)
{
	struct request *request = context;
	SCOPED(mem) struct frame_name *names = mem_zarray(request->count, sizeof(*names));
	enum name_detail detail = pdb_lookup(pdb, request->addresses, request->count, request->arena, names);
	if (detail >= request->detail) {
		request->detail = detail;
		memcpy(request->names, names, request->count * sizeof(*names));
	}
	if (pdb_is_damaged(pdb))
		pdb_notify(request->search, "%s is cut or damaged: only its intact part is used", where);
	return !pdb_is_damaged(pdb);
}

// Leaves the names alone if nothing reaches `least_detail`.
static void name_from_elf(const struct rename_subject *subject, enum name_detail least_detail, struct request *request)
{
	struct names_subject binary = {subject->module ? subject->module : "", subject->path, .root_fd = -1};
	if (!parse_build_id(subject->build_id, &binary.build_id))
		return;
	SCOPED(names) struct names *names = names_open(&binary);
	names_deepen(names, request->search);
	request->detail = names_detail(names);
	if (request->detail < least_detail)
		return;
	names_lookup(names, request->addresses, request->count, request->arena, request->names);
	// The recorder had the binary, and we may have only its debug file: a stub's name, say, would be lost.
	for (size_t i = 0; i < request->count; i++)
		if (is_offset_name(request->names[i].locations[0].function, binary.module))
			request->names[i].count = 0;
}

static void find_names(const struct renamer *renamer, const struct rename_subject *subject,
                       enum name_detail least_detail, struct request *request)
{
	memset(request->names, 0, request->count * sizeof(*request->names));
	if (build_id_is_pdb(subject->build_id))
		pdb_search_run(&(struct pdb_search){request->search, &renamer->symbol_path, subject->build_id, on_pdb,
		                                    request});
	else
		name_from_elf(subject, least_detail, request);
}

bool renamer_improve(const struct renamer *renamer, struct rename_subject *subject, const uint64_t *addresses,
                     size_t count, struct arena *arena, struct frame_name *names_out)
{
	if (!count || !renamer_may_improve(renamer, subject))
		return false;
	struct request request = {&renamer->search, addresses, count, arena, names_out};
	enum name_detail least_detail = subject->finished ? subject->detail + 1 : DETAIL_NONE;
	find_names(renamer, subject, least_detail, &request);
	bool improved = false;
	for (size_t i = 0; i < count && request.detail >= least_detail; i++)
		improved |= names_out[i].count > 0;
	if (improved)
		subject->detail = MAX(subject->detail, request.detail);
	return improved;
}

bool renamer_confirms_source(const struct renamer *renamer, const struct rename_subject *subject, uint64_t address,
                             const char *source)
{
	SCOPED(arena) struct arena arena = {0};
	struct frame_name name;
	find_names(renamer, subject, DETAIL_LINES, &(struct request){&renamer->search, &address, 1, &arena, &name});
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
	symbol_path_cleanup(&renamer->symbol_path);
	free(renamer);
}
