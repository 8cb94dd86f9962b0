#include "symbols/pdb/pdb.h"

#include <stdio.h>
#include <sys/stat.h>

#include "symbols/pdb/lookup.h"

enum {
	INFO_STREAM = 1,
	INFO_MOST_BYTES = 64 << 20,
	GUID_DIGITS = 32
};

struct pdb {
	struct msf msf;
	char guid[GUID_DIGITS + 1];
	uint32_t age;
	uint32_t file_names_stream;
};

// The table is a block of names, two bit sets, and then pairs of a name's offset and its stream.
static uint32_t find_named_stream(struct cursor table, const char *wanted)
{
	struct cursor names = cursor_split(&table, cursor_u32(&table));
	uint32_t count = cursor_u32(&table);
	cursor_u32(&table);
	for (int set = 0; set < 2; set++)
		cursor_take(&table, (uint64_t)cursor_u32(&table) * sizeof(uint32_t));
	while (count-- && table.left) {
		struct cursor rest = cursor_at(names.at, names.left, cursor_u32(&table));
		const char *name = cursor_take(&rest, strlen(wanted) + 1);
		uint32_t stream = cursor_u32(&table);
		if (name && !memcmp(name, wanted, strlen(wanted) + 1))
			return stream;
	}
	return UINT32_MAX;
}

static bool read_identity(struct pdb *pdb, struct error *err)
{
	SCOPED(buffer) struct buffer bytes = {0};
	struct cursor info = msf_read(&pdb->msf, INFO_STREAM, INFO_MOST_BYTES, &bytes);
	cursor_take(&info, 8);
	uint32_t times_written = cursor_u32(&info), first = cursor_u32(&info);
	uint16_t second = cursor_u16(&info), third = cursor_u16(&info);
	unsigned long long rest = __builtin_bswap64(cursor_u64(&info));
	if (info.failed)
		return fail(err, "it is cut or damaged: it has no GUID");
	snprintf(pdb->guid, sizeof(pdb->guid), "%08X%04X%04X%016llX", first, second, third, rest);
	pdb->file_names_stream = find_named_stream(info, "/names");
	// Tools that edit a PDB, such as source indexing, raise the first age. The binary has the linker's.
	pdb->age = dbi_read_age(&pdb->msf);
	pdb->age = pdb->age ? pdb->age : times_written;
	return true;
}

static bool open_msf(struct msf msf, struct pdb **pdb_out, struct error *err)
{
	SCOPED(pdb) struct pdb *pdb = mem_zalloc(sizeof(*pdb));
	pdb->msf = msf;
	if (!msf_open(&pdb->msf, err) || !read_identity(pdb, err))
		return false;
	*pdb_out = MOVE(pdb);
	return true;
}

bool pdb_open(int fd, struct pdb **pdb_out, struct error *err)
{
	SCOPED(fd) int owned = fd;
	struct stat status;
	if (fd < 0 || fstat(fd, &status))
		return fail_os(err, "it cannot be read");
	return open_msf((struct msf){.fd = MOVE_FD(owned), .size = status.st_size}, pdb_out, err);
}

bool pdb_open_memory(struct cursor bytes, struct pdb **pdb_out, struct error *err)
{
	return open_msf((struct msf){.fd = -1, .bytes = bytes, .size = bytes.left}, pdb_out, err);
}

bool pdb_matches(const struct pdb *pdb, const char *build_id)
{
	char own[GUID_DIGITS + 9];
	snprintf(own, sizeof(own), "%s%X", pdb->guid, pdb->age);
	return build_id_is_pdb(build_id) && !strcasecmp(strrchr(build_id, '/') + 1, own);
}

static void pdb_lookup_cleanup(struct pdb_lookup *lookup)
{
	dbi_cleanup(&lookup->dbi);
	VEC_FOR(spot, &lookup->spots)
		vec_free(&spot->inlined);
	vec_free(&lookup->spots);
	demangler_cleanup(&lookup->demangler);
	buffer_cleanup(&lookup->file_names);
	buffer_cleanup(&lookup->types.bytes);
	buffer_cleanup(&lookup->ids.bytes);
	vec_free(&lookup->types.offsets);
	vec_free(&lookup->ids.offsets);
	vec_free(&lookup->texts);
	idmap_cleanup(&lookup->file_texts);
	idmap_cleanup(&lookup->id_texts);
}

static void list_spots(struct pdb_lookup *lookup, const uint64_t *addresses, size_t count)
{
	SCOPED(mem) uint64_t *places = mem_zarray(count, sizeof(*places));
	for (size_t i = 0; i < count; i++)
		places[i] = dbi_place(&lookup->dbi, addresses[i]);
	addresses_sort(places, count, sizeof(*places));
	for (size_t i = 0; i < count; i++)
		if (places[i] != (i ? places[i - 1] : 0))
			vec_push(&lookup->spots, (struct pdb_spot){places[i]});
}

// Only the modules that hold an address are read, which in a large program are few.
static void describe_modules(struct pdb_lookup *lookup)
{
	const struct dbi *dbi = &lookup->dbi;
	SCOPED(mem) bool *wanted = mem_zarray(dbi->modules.count + 1, sizeof(*wanted));
	VEC_FOR(spot, &lookup->spots) {
		const struct dbi_contribution *from = vec_floor(&dbi->contributions, spot->place);
		if (from && spot->place - from->place < from->size)
			wanted[MIN(from->module, dbi->modules.count)] = true;
	}
	for (size_t i = 0; i < dbi->modules.count && !lookup->effort.given_up; i++)
		if (wanted[i] || !dbi->contributions.count)
			pdb_describe_module(lookup, &dbi->modules.items[i]);
}

static enum name_detail describe_spots(struct pdb_lookup *lookup)
{
	describe_modules(lookup);
	bool lacks_names = false;
	VEC_FOR(spot, &lookup->spots)
		lacks_names |= !spot->real.function;
	if (lacks_names)
		pdb_describe_publics(lookup);
	enum name_detail detail = DETAIL_NONE;
	VEC_FOR(spot, &lookup->spots)
		if (spot->real.function)
			detail = MAX(detail, spot->real.line ? DETAIL_LINES : DETAIL_SYMBOLS);
	return detail;
}

static struct frame_name name_of(const struct pdb_spot *spot, struct arena *arena)
{
	struct location *locations = arena_alloc(arena, (spot->inlined.count + 1) * sizeof(*locations));
	locations[0] = spot->real;
	for (size_t i = 0; i < spot->inlined.count; i++)
		locations[i + 1] = spot->inlined.items[i];
	return (struct frame_name){locations, spot->inlined.count + 1};
}

enum name_detail pdb_lookup(struct pdb *pdb, const uint64_t *addresses, size_t count, struct arena *arena,
                            struct frame_name *names_out)
{
	SCOPED(pdb_lookup) struct pdb_lookup lookup = {&pdb->msf, .arena = arena, .effort = effort_begin()};
	msf_renew_allowance(&pdb->msf);
	dbi_read(&pdb->msf, &lookup.dbi);
	msf_read(&pdb->msf, pdb->file_names_stream, UINT32_MAX, &lookup.file_names);
	list_spots(&lookup, addresses, count);
	enum name_detail detail = lookup.spots.count ? describe_spots(&lookup) : DETAIL_NONE;
	pdb->msf.damaged |= lookup.effort.given_up;
	for (size_t i = 0; i < count; i++) {
		uint64_t place = dbi_place(&lookup.dbi, addresses[i]);
		const struct pdb_spot *spot = place ? pdb_spot_from(&lookup, place) : NULL;
		names_out[i] = spot && spot->real.function ? name_of(spot, arena) : (struct frame_name){0};
	}
	return detail;
}

bool pdb_is_damaged(const struct pdb *pdb)
{
	return pdb->msf.damaged;
}

void pdb_free(struct pdb *pdb)
{
	fd_cleanup(&pdb->msf.fd);
	msf_cleanup(&pdb->msf);
	free(pdb);
}
