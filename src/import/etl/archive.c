// A recording in a zip or 7z archive, as PerfView and Visual Studio pack it, with the PDBs that came with it.
//
// Members are known by their first bytes and unpacked into memory, so their names decide nothing. libarchive is loaded
// on first use: it brings in libxml2 and ICU, which would slow every start.
#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>

#include "base/parse.h"
#include "import/etl/etl.h"

#define LIBRARY_NAME "libarchive.so.13"

// clang-format off
#define FUNCTIONS(F) \
	F(read_new) F(read_support_format_zip) F(read_support_format_7zip) F(read_open_memory) F(read_next_header) \
	F(read_data) F(read_free) F(error_string) F(entry_pathname) F(entry_size)
// clang-format on

// A trace is often mostly padding, so a small one can shrink a thousandfold.
enum {
	MOST_GROWTH = 100,
	MOST_EXTRA_MIB = 1024,
	MOST_GIB = 32,
	MOST_MEMBERS = 100000,
	HEAD_BYTES = 4096,
	PIECE_BYTES = 1 << 20,
};

struct unpacker {
#define DECLARE_FUNCTION(name) __typeof__(archive_##name) *(name);
	FUNCTIONS(DECLARE_FUNCTION)
	struct import *import;
	struct archive *archive;
	uint64_t room_bytes;
	VEC(struct etl_input) traces;
	VEC(struct enclosed_file) symbols;
	VEC(void *) owned;
	struct error damage; // the first
};

static void unpacker_cleanup(struct unpacker *unpacker)
{
	if (unpacker->archive)
		unpacker->read_free(unpacker->archive);
	VEC_FOR(memory, &unpacker->owned)
		free(*memory);
	vec_free(&unpacker->owned);
	vec_free(&unpacker->traces);
	vec_free(&unpacker->symbols);
}

static bool recognises(struct cursor head)
{
	return bytes_start_with(head, "PK\3\4") || bytes_start_with(head, "7z\xbc\xaf\x27\x1c");
}

static bool load_library(struct unpacker *unpacker, struct error *err)
{
	void *handle = dlopen(LIBRARY_NAME, RTLD_NOW);
	if (!handle)
		return fail(err, "reading an archive needs libarchive: %s", dlerror());
#define FIND_FUNCTION(name) unpacker->name = dlsym(handle, "archive_" #name);
	FUNCTIONS(FIND_FUNCTION)
	return true;
}

static void note_damage(struct unpacker *unpacker)
{
	const char *cause = unpacker->error_string(unpacker->archive);
	if (!*unpacker->damage.text)
		error_set(&unpacker->damage, 0, false, "%s", cause && *cause ? cause : "it is cut or damaged");
}

static bool take_room(struct unpacker *unpacker, uint64_t size, struct error *err)
{
	if (size > unpacker->room_bytes)
		return fail(
		        err,
		        "the archive unpacks to more than the limit, which is %d MiB plus %d times its size, and at "
		        "most %d GiB: if you trust it, unpack it and open the .etl file",
		        MOST_EXTRA_MIB, MOST_GROWTH, MOST_GIB);
	unpacker->room_bytes -= size;
	return true;
}

// False at the member's end, or where it is damaged.
static bool read_piece(struct unpacker *unpacker, struct buffer *out, size_t size)
{
	vec_reserve(out, size);
	la_ssize_t count = unpacker->read_data(unpacker->archive, out->items + out->count, size);
	if (count < 0)
		note_damage(unpacker);
	out->count += MAX(count, 0);
	return count > 0;
}

static const char *keep_name(struct unpacker *unpacker, const char *path)
{
	const char *name = path ? path : "a member";
	for (const char *at = name; *at; at++)
		if (*at == '/' || *at == '\\')
			name = at + 1;
	char *copy = mem_strdup(name);
	vec_push(&unpacker->owned, copy);
	return copy;
}

// The size that a member states counts even if it is passed over, which may mean unpacking it; and it may be a lie.
static bool read_member(struct unpacker *unpacker, struct archive_entry *entry, struct error *err)
{
	uint64_t counted = (uint64_t)unpacker->entry_size(entry);
	if (!take_room(unpacker, counted, err))
		return false;
	SCOPED(buffer) struct buffer bytes = {0};
	bool has_more = read_piece(unpacker, &bytes, HEAD_BYTES);
	struct cursor head = cursor_over(bytes.items, bytes.count);
	bool is_trace = etl_file_recognises(head);
	if (!is_trace && !bytes_start_with(head, "Microsoft C/C++ MSF 7.00"))
		return true;
	while (has_more) {
		// What a failing read had unpacked is lost, so pieces start small.
		has_more = read_piece(unpacker, &bytes, MIN(bytes.count / 16 + 1, PIECE_BYTES));
		if (bytes.count > counted && !take_room(unpacker, bytes.count - counted, err))
			return false;
		counted = MAX(counted, bytes.count);
	}
	const char *name = keep_name(unpacker, unpacker->entry_pathname(entry));
	if (is_trace)
		vec_push(&unpacker->traces, (struct etl_input){name, cursor_over(bytes.items, bytes.count)});
	else
		vec_push(&unpacker->symbols, (struct enclosed_file){name, cursor_over(bytes.items, bytes.count)});
	vec_push(&unpacker->owned, MOVE(bytes.items));
	return true;
}

static bool read_members(struct unpacker *unpacker, struct error *err)
{
	struct cursor bytes = unpacker->import->bytes;
	struct archive *archive = unpacker->archive = mem_checked(unpacker->read_new());
	unpacker->read_support_format_zip(archive);
	unpacker->read_support_format_7zip(archive);
	unpacker->room_bytes =
	        MIN(((uint64_t)MOST_EXTRA_MIB << 20) + MOST_GROWTH * bytes.left, (uint64_t)MOST_GIB << 30);
	int status = unpacker->read_open_memory(archive, bytes.at, bytes.left);
	for (size_t count = 0; status != ARCHIVE_FATAL; count++) {
		struct archive_entry *entry;
		if ((status = unpacker->read_next_header(archive, &entry)) == ARCHIVE_EOF)
			return true;
		if (count == MOST_MEMBERS)
			return fail(err, "the archive has more than %d members", MOST_MEMBERS);
		if (status < ARCHIVE_WARN)
			note_damage(unpacker);
		else if (!read_member(unpacker, entry, err))
			return false;
	}
	note_damage(unpacker);
	return true;
}

static bool read_archive(struct import *import, struct error *err)
{
	SCOPED(unpacker) struct unpacker unpacker = {.import = import};
	if (!load_library(&unpacker, err) || !read_members(&unpacker, err))
		return false;
	const char *damage = unpacker.damage.text;
	if (!unpacker.traces.count)
		return *damage ? fail(err, "the archive cannot be read: %s", damage)
		               : fail(err, "the archive holds no .etl file");
	if (*damage)
		import_warn(import, "only part of the archive can be read: %s", damage);

	struct names_search search = *import->search;
	search.enclosed = unpacker.symbols.items;
	search.enclosed_count = unpacker.symbols.count;
	const struct names_search *given = EXCHANGE(import->search, &search);
	bool is_read = etl_read(import, unpacker.traces.items, unpacker.traces.count, err);
	import->search = given;
	return is_read;
}

const struct importer etl_archive_importer = {"etl", recognises, read_archive};
