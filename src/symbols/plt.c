// Linkers lay stubs out differently, but each stub jumps through a slot of the GOT, and the slot's relocation names the
// target. So stubs are decoded, not counted. The instructions are x86's.
#include "symbols/plt.h"

#include <limits.h>

#include "base/idmap.h"
#include "base/parse.h"
#include "symbols/addresses.h"

enum {
	STUB_ALIGNMENT = 8,
	STUB_MOST_BYTES = 16,
	MOST_STUBS = 1 << 20
};

static bool holds_stubs(const struct section *section)
{
	return starts_with(section->name, ".plt") || !strcmp(section->name, ".iplt");
}

static bool skip_prefix(struct cursor *code, const char *bytes, size_t size)
{
	return code->left >= size && !memcmp(code->at, bytes, size) && cursor_take(code, size);
}

// The slot that the stub at `address` jumps through, or 0. 32-bit code finds it from `got`.
static uint64_t decode_slot(struct cursor code, uint64_t address, bool is_32_bit, uint64_t got)
{
	const uint8_t *start = code.at;
	skip_prefix(&code, is_32_bit ? "\xf3\x0f\x1e\xfb" : "\xf3\x0f\x1e\xfa", 4); // endbr
	if (is_32_bit ? skip_prefix(&code, "\xb9", 1) : skip_prefix(&code, "\x41\xbb", 2))
		cursor_u32(&code);     // mold loads the stub's number first
	skip_prefix(&code, "\xf2", 1); // bnd
	bool from_got = is_32_bit && skip_prefix(&code, "\xff\xa3", 2);
	if (!from_got && !skip_prefix(&code, "\xff\x25", 2))
		return 0;
	int32_t operand = (int32_t)cursor_u32(&code);
	if (code.failed)
		return 0;
	return is_32_bit ? (uint32_t)((from_got ? got : 0) + operand) : address + (code.at - start) + operand;
}

static void decode_section(struct plt *plt, struct elf_file *file, struct section *section, uint64_t got,
                           struct idmap *by_slot)
{
	struct cursor code = section_bytes(file, section);
	uint64_t start = section->header.sh_addr, end = start + code.left;
	for (size_t at = 0; at < code.left && plt->stubs.count < MOST_STUBS; at += STUB_ALIGNMENT) {
		uint64_t slot = decode_slot(cursor_at(code.at, code.left, at), start + at, file->is_32_bit, got);
		if (!slot)
			continue;
		vec_push(&plt->stubs, (struct plt_stub){start + at, MIN(start + at + STUB_MOST_BYTES, end)});
		*idmap_slot(by_slot, slot) = plt->stubs.count;
	}
}

// The relocations that stubs use come last, after perhaps millions of others, so the search runs backwards.
static void name_stubs(struct plt *plt, struct elf_file *file, struct section *relocations, const struct idmap *by_slot,
                       size_t *unnamed)
{
	Elf_Data *data = section_data(file, relocations);
	struct section *table = elf_file_section_at(file, relocations->header.sh_link);
	GElf_Rela relocation;
	size_t entry_bytes = data ? gelf_fsize(file->elf, data->d_type, 1, EV_CURRENT) : 0;
	for (int i = entry_bytes ? (int)MIN(data->d_size / entry_bytes, INT_MAX) : 0;
	     *unnamed && i-- && relocation_read(data, i, &relocation);) {
		uint32_t id = idmap_get(by_slot, relocation.r_offset);
		if (!id)
			continue;
		--*unnamed;
		struct plt_stub *stub = &plt->stubs.items[id - 1];
		int index = (int)GELF_R_SYM(relocation.r_info);
		GElf_Sym symbol;
		if (!index)
			stub->resolver = relocation.r_addend;
		else if (table && gelf_getsym(section_data(file, table), index, &symbol))
			stub->target =
			        string_table_at(section_strings(file, elf_file_section_at(file, table->header.sh_link)),
			                        symbol.st_name);
	}
}

// What 32-bit stubs expect in %ebx. mold's choice differs from the other linkers', and its first stub gives it away.
static uint64_t find_got(struct elf_file *file)
{
	const struct section *got = elf_file_section(file, ".got.plt");
	got = got ? got : elf_file_section(file, ".got");
	if (!got)
		return 0;
	struct cursor code = section_bytes(file, elf_file_section(file, ".plt"));
	skip_prefix(&code, "\xf3\x0f\x1e\xfb", 4);
	// push %ecx; lea OFFSET(%ebx), %ecx, which is the second slot
	return skip_prefix(&code, "\x51\x8d\x8b", 3) ? got->header.sh_addr + 4 - cursor_u32(&code)
	                                             : got->header.sh_addr;
}

void plt_load(struct plt *plt, struct elf_file *file)
{
	if (plt->loaded)
		return;
	SCOPED(idmap) struct idmap by_slot = {0};
	uint64_t got = find_got(file);
	VEC_FOR(section, &file->sections)
		if (holds_stubs(section))
			decode_section(plt, file, section, got, &by_slot);
	for (size_t i = file->sections.count, unnamed = by_slot.count; unnamed && i--;) {
		struct section *section = &file->sections.items[i];
		if ((section->header.sh_type == SHT_RELA || section->header.sh_type == SHT_REL) &&
		    (section->header.sh_flags & SHF_ALLOC))
			name_stubs(plt, file, section, &by_slot, &unnamed);
	}
	size_t kept = 0;
	VEC_FOR(stub, &plt->stubs)
		if (stub->resolver || (stub->target && *stub->target))
			plt->stubs.items[kept++] = *stub;
	plt->stubs.count = kept;
	vec_sort_by_address(&plt->stubs);
	plt->loaded = true;
}

const struct plt_stub *plt_find(struct plt *plt, struct elf_file *file, uint64_t address)
{
	for (size_t i = 0; i < file->sections.count && !plt->loaded; i++) {
		const struct section *section = &file->sections.items[i];
		if (address - section->header.sh_addr < section->header.sh_size && holds_stubs(section))
			plt_load(plt, file);
	}
	const struct plt_stub *stub = vec_floor(&plt->stubs, address);
	return stub && address < stub->end ? stub : NULL;
}

void plt_cleanup(struct plt *plt)
{
	vec_free(&plt->stubs);
}
