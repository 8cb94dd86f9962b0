#include "symbols/pdb/dbi.h"

#include "symbols/addresses.h"

#define CONTRIBUTIONS_V2 (0xeffe0000 + 20140516)

enum {
	DBI_STREAM = 3,
	MACHINE_X86 = 0x14c,
	SECTION_ALIGNMENT = 0x1000,
	SEGMENT_IS_ABSOLUTE = 0x200
};

// Positions in the list of further streams.
enum {
	EXTRA_OMAP_TO_SOURCE = 3,
	EXTRA_SECTIONS = 5,
	EXTRA_ORIGINAL_SECTIONS = 10
};

struct dbi_header {
	uint32_t signature, version, age;
	uint16_t globals_stream, build, publics_stream, library_version, symbols_stream, library_build;
	uint32_t modules_bytes, contributions_bytes, section_map_bytes, files_bytes, servers_bytes, server;
	uint32_t extras_bytes, editing_bytes;
	uint16_t flags, machine;
	uint32_t padding;
};

struct omap_entry {
	uint32_t from, to;
};

uint32_t dbi_read_age(struct msf *msf)
{
	SCOPED(buffer) struct buffer bytes = {0};
	struct dbi_header header;
	struct cursor stream = msf_read(msf, DBI_STREAM, sizeof(header), &bytes);
	cursor_read(&stream, &header, sizeof(header));
	return header.age;
}

static void read_modules(struct dbi *dbi, struct cursor list)
{
	for (size_t size = list.left; list.left;) {
		cursor_take(&list, 34);
		struct dbi_module module = {.stream = cursor_u16(&list)};
		module.symbols_bytes = cursor_u32(&list);
		module.old_lines_bytes = cursor_u32(&list);
		module.lines_bytes = cursor_u32(&list);
		cursor_take(&list, 16);
		cursor_string(&list);
		cursor_string(&list);
		if (!list.failed)
			vec_push(&dbi->modules, module);
		cursor_take(&list, -(size - list.left) % 4);
	}
}

static void read_contributions(struct dbi *dbi, struct cursor list)
{
	size_t entry_size = cursor_u32(&list) == CONTRIBUTIONS_V2 ? 32 : 28;
	while (list.left >= entry_size) {
		struct cursor entry = cursor_split(&list, entry_size);
		uint16_t section = cursor_u32(&entry);
		struct dbi_contribution contribution = {place_of(section, cursor_u32(&entry))};
		contribution.size = cursor_u32(&entry);
		cursor_u32(&entry);
		contribution.module = cursor_u16(&entry);
		if (contribution.size)
			vec_push(&dbi->contributions, contribution);
	}
	vec_sort_by_address(&dbi->contributions);
}

static struct cursor read_extra(struct msf *msf, struct cursor extras, size_t position, struct buffer *out)
{
	cursor_take(&extras, position * sizeof(uint16_t));
	uint32_t stream = cursor_u16(&extras);
	return msf_read(msf, extras.failed || !stream ? UINT32_MAX : stream, UINT32_MAX, out);
}

static void read_section_headers(struct dbi *dbi, struct cursor list)
{
	for (uint32_t number = 1; list.left >= 40; number++) {
		struct cursor header = cursor_split(&list, 40);
		cursor_take(&header, 8);
		uint32_t size = cursor_u32(&header), address = cursor_u32(&header), size_on_disk = cursor_u32(&header);
		vec_push(&dbi->sections, (struct dbi_section){address, MAX(size, size_on_disk), number});
	}
}

// NGEN writes no section headers. The map has only sizes, so sections are taken to follow each other page by page.
static void read_section_map(struct dbi *dbi, struct cursor map)
{
	cursor_u32(&map);
	uint64_t address = SECTION_ALIGNMENT;
	for (uint32_t number = 1; map.left >= 20; number++) {
		uint16_t flags = cursor_u16(&map);
		cursor_take(&map, 10);
		uint32_t offset = cursor_u32(&map), size = cursor_u32(&map);
		if (flags & SEGMENT_IS_ABSOLUTE)
			continue;
		vec_push(&dbi->sections, (struct dbi_section){address + offset, size, number});
		address = (address + offset + size + SECTION_ALIGNMENT - 1) & -(uint64_t)SECTION_ALIGNMENT;
	}
}

void dbi_read(struct msf *msf, struct dbi *dbi)
{
	SCOPED(buffer) struct buffer bytes = {0};
	SCOPED(buffer) struct buffer headers = {0};
	struct cursor stream = msf_read(msf, DBI_STREAM, UINT32_MAX, &bytes);
	struct dbi_header header;
	cursor_read(&stream, &header, sizeof(header));
	dbi->symbols_stream = stream.failed ? UINT32_MAX : header.symbols_stream;
	dbi->is_x86 = header.machine == MACHINE_X86;
	read_modules(dbi, cursor_split(&stream, header.modules_bytes));
	read_contributions(dbi, cursor_split(&stream, header.contributions_bytes));
	struct cursor map = cursor_split(&stream, header.section_map_bytes);
	cursor_take(&stream, (uint64_t)header.files_bytes + header.servers_bytes + header.editing_bytes);
	struct cursor extras = cursor_split(&stream, header.extras_bytes);
	msf->damaged |= stream.failed;

	bool is_rearranged = read_extra(msf, extras, EXTRA_OMAP_TO_SOURCE, &dbi->omap).left;
	read_section_headers(
	        dbi, read_extra(msf, extras, is_rearranged ? EXTRA_ORIGINAL_SECTIONS : EXTRA_SECTIONS, &headers));
	if (!dbi->sections.count)
		read_section_map(dbi, map);
	vec_sort_by_address(&dbi->sections);
}

// 0 for code that the linker did not make.
static uint64_t address_as_linked(const struct dbi *dbi, uint64_t address)
{
	const struct omap_entry *map = (const void *)dbi->omap.items;
	size_t after = COUNT_BEFORE(dbi->omap.count / sizeof(*map), i, map[i].from <= address);
	return after && map[after - 1].to ? map[after - 1].to + (address - map[after - 1].from) : 0;
}

uint64_t dbi_place(const struct dbi *dbi, uint64_t address)
{
	if (dbi->omap.count)
		address = address_as_linked(dbi, address);
	const struct dbi_section *section = address ? vec_floor(&dbi->sections, address) : NULL;
	if (!section || address - section->address >= section->size)
		return 0;
	return place_of(section->number, address - section->address);
}

void dbi_cleanup(struct dbi *dbi)
{
	vec_free(&dbi->modules);
	vec_free(&dbi->contributions);
	vec_free(&dbi->sections);
	buffer_cleanup(&dbi->omap);
}
