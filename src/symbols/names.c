#include "symbols/names.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "symbols/addresses.h"
#include "symbols/debug_info.h"
#include "symbols/debug_search.h"
#include "symbols/download.h"
#include "symbols/names_files.h"
#include "symbols/symbol_index.h"

enum {
	// How far a label reaches when nothing says where other functions start.
	BLIND_LABEL_BYTES = 256
};

struct names {
	char *module, *path;
	struct build_id build_id;
	int root_fd;
	struct image *image;
	bool owns_image;
	bool deepened, sought_symbols;

	VEC(struct elf_file *) files; // all that are in use
	struct elf_file *binary, *debug_file;
	char *debug_path;
	struct symtab symbols;
	struct plt plt;
	Dwarf *dwarf, *shared_dwarf;
};

// A file that is rewritten in place must not lend the new build's names to the old.
static bool binary_is_intact(const struct names *names)
{
	return names->binary && (names->binary->owns_fd || image_unchanged(names->image));
}

struct names *names_open(const struct names_subject *subject)
{
	struct names *names = mem_alloc(sizeof(*names));
	*names = (struct names){mem_strdup(subject->module), subject->path ? mem_strdup(subject->path) : NULL,
	                        subject->build_id, subject->root_fd, subject->image};
	if (!names->image)
		return names;
	if (!names->build_id.size)
		names->build_id = *image_build_id(names->image);
	names->binary = elf_file_open(image_fd(names->image), false);
	if (names->binary) {
		vec_push(&names->files, names->binary);
		symtab_add(&names->symbols, names->binary);
	}
	if (!binary_is_intact(names)) {
		names->binary = NULL;
		names->symbols.symbols.count = 0;
		names->symbols.detail = DETAIL_NONE;
	}
	return names;
}

static bool use_dwarf(struct names *names, struct elf_file *file, const char *path)
{
	if (names->dwarf || !elf_file_debug_section(file, "line"))
		return false;
	names->dwarf = debug_info_open(file);
	if (!names->dwarf)
		return false;
	names->debug_file = file;
	names->debug_path = path ? mem_strdup(path) : NULL;
	return true;
}

static bool use_binary(struct names *names, struct elf_file *file)
{
	if (names->binary || !elf_file_section(file, ".text"))
		return false;
	names->binary = file;
	struct error ignored; // symbols serve without unwind tables
	if (!names->image)
		names->owns_image = image_open(fcntl(file->fd, F_DUPFD_CLOEXEC, 0), &names->image, &ignored);
	return true;
}

static bool on_match(void *context, struct elf_file *file, const char *path)
{
	struct names *names = context;
	bool adds_symbols = names->symbols.detail < DETAIL_SYMBOLS && elf_file_section(file, ".symtab");
	bool is_binary = use_binary(names, file), has_dwarf = use_dwarf(names, file, path);
	if (adds_symbols || is_binary || has_dwarf) {
		vec_push(&names->files, file);
		symtab_add(&names->symbols, file);
	} else {
		elf_file_free(file);
	}
	return names->dwarf && names->binary;
}

static bool on_shared_match(void *context, struct elf_file *file, const char *path)
{
	(void)path;
	struct names *names = context;
	vec_push(&names->files, file);
	names->shared_dwarf = debug_info_open(file);
	if (names->shared_dwarf)
		dwarf_setalt(names->dwarf, names->shared_dwarf);
	return names->shared_dwarf;
}

static void search_files(struct names *names, const struct debug_search *search)
{
	if (!names->binary)
		debug_search_path(search, names->path);
	if (!names->dwarf || !names->binary)
		debug_search_build_id(search);
	if (!names->dwarf && names->binary)
		debug_search_link(search, names->binary, names->path);
	if (!names->dwarf)
		debug_search_offer(search,
		                   download(search->options, DOWNLOAD_DEBUG_FILE, &names->build_id, names->module));
	if (!names->binary && names->symbols.detail < DETAIL_SYMBOLS)
		debug_search_offer(search, download(search->options, DOWNLOAD_BINARY, &names->build_id, names->module));
}

static void use_own_sections(struct names *names)
{
	if (use_dwarf(names, names->binary, names->path) && !binary_is_intact(names)) {
		dwarf_end(MOVE(names->dwarf));
		free(MOVE(names->debug_path));
	}
}

static void use_embedded_symbols(struct names *names)
{
	struct elf_file *embedded = elf_file_open_embedded(names->binary);
	if (!embedded)
		return;
	vec_push(&names->files, embedded);
	symtab_add(&names->symbols, embedded);
}

static bool is_shared(const struct names *names)
{
	struct stat status;
	return names->image && !fstat(image_fd(names->image), &status) && !status.st_uid;
}

void names_deepen(struct names *names, const struct names_search *search)
{
	if (names->dwarf)
		return;
	struct names_search options = search ? *search : (struct names_search){0};
	SCOPED(symbol_index) struct symbol_index index = {0};
	for (size_t i = 0; !options.index && i < options.path_count; i++)
		symbol_index_add(&index, options.paths[i]);
	options.index = options.index ? options.index : &index;

	if (!binary_is_intact(names))
		names->binary = NULL;
	else if (!EXCHANGE(names->deepened, true))
		use_own_sections(names);
	struct debug_search finder = {&options, names->module, names->root_fd,  names->build_id,
	                              on_match, names,         is_shared(names)};
	search_files(names, &finder);
	if (names->binary && names->symbols.detail < DETAIL_SYMBOLS)
		use_embedded_symbols(names);
	finder.on_match = on_shared_match;
	if (names->dwarf)
		debug_search_shared(&finder, names->debug_file, names->debug_path);
}

static bool on_symbols_match(void *context, struct elf_file *file, const char *path)
{
	(void)path;
	struct names *names = context;
	vec_push(&names->files, file);
	symtab_add(&names->symbols, file);
	return names->symbols.detail >= DETAIL_SYMBOLS;
}

void names_find_symbols(struct names *names)
{
	if (!names->binary || names->symbols.detail >= DETAIL_SYMBOLS || EXCHANGE(names->sought_symbols, true))
		return;
	static const struct symbol_index none;
	struct names_search options = {.index = &none};
	struct debug_search finder = {&options,         names->module, names->root_fd,  names->build_id,
	                              on_symbols_match, names,         is_shared(names)};
	if (!debug_search_build_id(&finder) && !debug_search_link(&finder, names->binary, names->path))
		use_embedded_symbols(names);
}

struct names_files names_files(struct names *names)
{
	return (struct names_files){names->image,    names->binary, names->files.items, names->files.count,
	                            &names->symbols, &names->plt,   names->dwarf};
}

enum name_detail names_detail(const struct names *names)
{
	return names->dwarf ? DETAIL_LINES : names->symbols.detail;
}

struct lookup {
	struct names *names;
	struct arena *arena;
	struct demangler demangler;
	// Addresses come in order, so neighbours share one copy of a name.
	const void *last_source;
	const char *last_name;
};

static void lookup_cleanup(struct lookup *lookup)
{
	demangler_cleanup(&lookup->demangler);
}

static const char *joined(struct arena *arena, const char *first, const char *second)
{
	SCOPED(mem) char *text = mem_printf("%s%s", first, second);
	return arena_text(arena, text, strlen(text));
}

static const char *stub_name(struct lookup *lookup, uint64_t address)
{
	struct names *names = lookup->names;
	const struct plt_stub *stub = names->binary ? plt_find(&names->plt, names->binary, address) : NULL;
	if (!stub || !binary_is_intact(names))
		return NULL;
	const struct elf_symbol *resolver = stub->target ? NULL : symtab_find(&names->symbols, stub->resolver);
	const char *target = resolver ? resolver->name : stub->target;
	return target ? joined(lookup->arena, demangle(&lookup->demangler, target, lookup->arena), "@plt") : NULL;
}

// A label has no size, so it must not run on into a function whose symbol was stripped.
static bool label_reaches(const struct names *names, const struct elf_symbol *label, uint64_t address,
                          const uint64_t *function_start)
{
	if (function_start)
		return *function_start <= label->address;
	return names->symbols.detail >= DETAIL_SYMBOLS || address - label->address < BLIND_LABEL_BYTES;
}

static const char *function_name(struct lookup *lookup, uint64_t address)
{
	struct names *names = lookup->names;
	uint64_t start;
	// Go's own table goes first: it is there with or without symbols.
	const char *go_name = NULL;
	bool has_start = names->image && image_function(names->image, address, &start, &go_name);
	go_name = has_start && go_name && *go_name ? go_name : NULL;
	const struct elf_symbol *symbol = go_name ? NULL : symtab_find(&names->symbols, address);
	if (symbol && symbol->sizeless && !label_reaches(names, symbol, address, has_start ? &start : NULL))
		symbol = NULL;
	const char *source = symbol ? symbol->name : go_name;
	if (!source)
		return stub_name(lookup, address);
	if (EXCHANGE(lookup->last_source, source) != source)
		lookup->last_name = symbol ? demangle(&lookup->demangler, source, lookup->arena)
		                           : arena_text(lookup->arena, source, strnlen(source, NAME_MOST_BYTES));
	return lookup->last_name;
}

static const char *offset_name(const struct names *names, uint64_t address, struct arena *arena)
{
	uint64_t start;
	const char *unused;
	if (!names->image || !image_function(names->image, address, &start, &unused))
		start = address;
	char offset[24];
	snprintf(offset, sizeof(offset), "+0x%" PRIx64, start);
	return joined(arena, names->module, offset);
}

// In order, without repeats. Returns how many there are.
static size_t list_spots(const uint64_t *addresses, size_t count, struct spot *spots)
{
	for (size_t i = 0; i < count; i++)
		spots[i].address = addresses[i];
	addresses_sort(spots, count, sizeof(*spots));
	size_t kept = 0;
	for (size_t i = 0; i < count; i++)
		if (!kept || spots[kept - 1].address != spots[i].address)
			spots[kept++] = spots[i];
	return kept;
}

void names_lookup(struct names *names, const uint64_t *addresses, size_t count, struct arena *arena,
                  struct frame_name *names_out)
{
	if (names->owns_image)
		image_load_tables(names->image);
	SCOPED(lookup) struct lookup lookup = {names, arena};
	SCOPED(mem) struct spot *spots = mem_zarray(count, sizeof(*spots));
	size_t spot_count = list_spots(addresses, count, spots);
	for (struct spot *spot = spots; spot < spots + spot_count; spot++) {
		spot->locations = arena_alloc(arena, sizeof(*spot->locations));
		spot->locations->function = function_name(&lookup, spot->address);
		spot->count = 1;
	}
	if (names->dwarf)
		debug_info_describe(names->dwarf, names->debug_file, spots, spot_count, &lookup.demangler, arena);
	for (size_t i = 0; i < count; i++) {
		struct spot *spot = &spots[addresses_below(spots, spot_count, sizeof(*spots), addresses[i])];
		if (!spot->locations->function)
			spot->locations->function = offset_name(names, spot->address, arena);
		names_out[i] = (struct frame_name){spot->locations, spot->count};
	}
}

void names_free(struct names *names)
{
	if (!names)
		return;
	dwarf_end(names->dwarf);
	dwarf_end(names->shared_dwarf);
	plt_cleanup(&names->plt);
	symtab_cleanup(&names->symbols);
	VEC_FOR(file, &names->files)
		elf_file_free(*file);
	vec_free(&names->files);
	if (names->owns_image)
		image_free(names->image);
	free(names->debug_path);
	free(names->path);
	free(names->module);
	free(names);
}
