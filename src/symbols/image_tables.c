#include "symbols/image_tables.h"

#include "base/cursor.h"

enum {
	VDSO_MOST_BYTES = 64 << 10,
	DYNAMIC_MOST_BYTES = 64 << 10
};

struct loader {
	const struct image_file *file;
	struct image_sections sections;
	struct loaded_tables *loaded;
};

static void *keep(struct loader *loader, void *block)
{
	vec_push(&loader->loaded->blocks, block);
	return block;
}

static int compare_entries(const void *left, const void *right)
{
	return COMPARE(((const struct cfi_entry *)left)->function, ((const struct cfi_entry *)right)->function);
}

static void build_index(struct loader *loader, struct cfi_table *table)
{
	size_t count = cfi_list(table, NULL, 0);
	if (!count)
		return;
	struct cfi_entry *entries = keep(loader, mem_zarray(count, sizeof(*entries)));
	cfi_list(table, entries, count);
	qsort(entries, count, sizeof(*entries), compare_entries);
	table->index = entries;
	table->index_count = count;
	table->index_base = table->address;
}

static void load_cfi(struct loader *loader, const Elf64_Shdr *section, struct cfi_table *table)
{
	table->bytes = keep(loader, image_section_read(loader->file, section, &table->size));
	if (!table->index_count)
		build_index(loader, table);
}

// Stands in for a section where the section headers were stripped.
static Elf64_Shdr rest_of_segment(const struct image_file *file, uint64_t address)
{
	VEC_FOR(segment, &file->segments) {
		uint64_t distance = address - segment->p_vaddr;
		if (segment->p_type == PT_LOAD && distance < segment->p_filesz)
			return (Elf64_Shdr){.sh_offset = segment->p_offset + distance,
			                    .sh_size = segment->p_filesz - distance};
	}
	return (Elf64_Shdr){0};
}

static void load_eh_frame(struct loader *loader, struct cfi_table *table)
{
	const struct image_file *file = loader->file;
	table->is_32_bit = file->is_32_bit;
	const Elf64_Shdr *section = image_sections_find(&loader->sections, ".eh_frame");
	const Elf64_Phdr *segment = image_file_segment(file, PT_GNU_EH_FRAME);
	const uint8_t *header =
	        segment ? keep(loader, image_file_read(file, segment->p_offset, segment->p_filesz)) : NULL;
	if (header && cfi_use_header(table, header, segment->p_filesz, segment->p_vaddr)) {
		Elf64_Shdr rest = rest_of_segment(file, table->address);
		load_cfi(loader, section && section->sh_addr == table->address ? section : &rest, table);
	} else if (section) {
		table->address = section->sh_addr;
		load_cfi(loader, section, table);
	}
}

static void load_debug_frame(struct loader *loader, struct cfi_table *table)
{
	const Elf64_Shdr *section = image_sections_find(&loader->sections, ".debug_frame");
	const Elf64_Phdr *first = image_file_segment(loader->file, PT_LOAD);
	if (!section || !first)
		return;
	*table = (struct cfi_table){
	        .address = first->p_vaddr, .is_debug_frame = true, .is_32_bit = loader->file->is_32_bit};
	load_cfi(loader, section, table);
}

static const Elf64_Shdr *find_go_section(const struct image_sections *sections)
{
	const Elf64_Shdr *section = image_sections_find(sections, ".gopclntab");
	if (!section)
		section = image_sections_find(sections, ".data.rel.ro.gopclntab");
	// The system's linker merges the table of a position-independent program with other data.
	if (!section && image_sections_find(sections, ".go.buildinfo"))
		section = image_sections_find(sections, ".data.rel.ro");
	return section;
}

static void load_go(struct loader *loader, struct unwind_tables *tables)
{
	const Elf64_Shdr *section = find_go_section(&loader->sections);
	size_t size = 0;
	const uint8_t *bytes = section ? keep(loader, image_section_read(loader->file, section, &size)) : NULL;
	for (size_t offset = 0; offset < size && !go_table_init(&tables->go, bytes + offset, size - offset);)
		offset += 4;
	if (!tables->go.function_count || tables->go.text_address)
		return;
	// Go's code leads .text only when no C code is linked in.
	const Elf64_Shdr *text = image_sections_find(&loader->sections, ".text");
	if (text && !tables->eh_frame.index_count)
		tables->go.text_address = text->sh_addr;
	else
		tables->go = (struct go_table){0};
}

// Some kernels describe only the assembly in their 32-bit vDSO. Its C always keeps frame pointers.
static void load_framed_code(struct loader *loader, struct framed_code *framed)
{
	static const char name[] = "linux-gate.so.1";
	const Elf64_Shdr *names = image_sections_find(&loader->sections, ".dynstr");
	const Elf64_Shdr *text = image_sections_find(&loader->sections, ".text");
	if (!loader->file->is_32_bit || loader->file->size_bytes > VDSO_MOST_BYTES || !names || !text)
		return;
	size_t size = 0;
	SCOPED(mem) uint8_t *bytes = image_section_read(loader->file, names, &size);
	if (!bytes || !memmem(bytes, size, name, sizeof(name)))
		return;
	framed->bytes = keep(loader, image_section_read(loader->file, text, &size));
	framed->size = framed->bytes ? size : 0;
	framed->address = text->sh_addr;
}

// Older linkers give libraries an entry point too. Only a program, or the dynamic linker, which needs no library, is
// ever started at one.
static bool can_be_started(const struct image_file *file)
{
	const Elf64_Phdr *dynamic = image_file_segment(file, PT_DYNAMIC);
	if (!dynamic || image_file_segment(file, PT_INTERP))
		return true;
	size_t size = MIN(dynamic->p_filesz, DYNAMIC_MOST_BYTES);
	SCOPED(mem) uint8_t *bytes = image_file_read(file, dynamic->p_offset, size);
	for (struct cursor cursor = cursor_over(bytes, bytes ? size : 0); cursor.left;) {
		struct cursor entry = cursor_split(&cursor, file->is_32_bit ? sizeof(Elf32_Dyn) : sizeof(Elf64_Dyn));
		if (cursor_u32(&entry) == DT_NEEDED)
			return false;
	}
	return true;
}

void loaded_tables_read(struct loaded_tables *loaded, const struct image_file *file)
{
	struct loader loader = {.file = file, .loaded = loaded};
	struct unwind_tables *tables = &loaded->tables;
	image_sections_read(file, &loader.sections);
	load_eh_frame(&loader, &tables->eh_frame);
	load_go(&loader, tables);
	load_framed_code(&loader, &tables->framed);
	// Go's .debug_frame only repeats its function table.
	if (!tables->go.function_count)
		load_debug_frame(&loader, &tables->debug_frame);
	if (file->header.e_entry && can_be_started(file))
		tables->entry = file->header.e_entry;
	image_sections_cleanup(&loader.sections);
}

void loaded_tables_cleanup(struct loaded_tables *loaded)
{
	VEC_FOR(block, &loaded->blocks)
		free(*block);
	vec_free(&loaded->blocks);
}
