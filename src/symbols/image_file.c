#include "symbols/image_file.h"

#include <zlib.h>

#include "base/cursor.h"
#include "base/file.h"
#include "symbols/effort.h"

enum {
	HEAD_BYTES = 2048,
	MOST_SEGMENTS = 1024,
	TABLE_MOST_BYTES = 256 << 20, // a browser's .eh_frame is a tenth of this
	SECTION_NAMES_MOST_BYTES = 4 << 20,
};

static uint64_t read_word(const struct image_file *file, struct cursor *cursor)
{
	return file->is_32_bit ? cursor_u32(cursor) : cursor_u64(cursor);
}

uint8_t *image_file_read(const struct image_file *file, uint64_t offset, uint64_t size)
{
	if (!size || size > file->most_table_bytes || offset > file->size_bytes || size > file->size_bytes - offset)
		return NULL;
	if (offset + size <= file->head_bytes)
		return mem_copy(file->head + offset, size);
	SCOPED(mem) uint8_t *bytes = mem_alloc(size);
	return file_read_at(file->fd, bytes, size, offset) ? MOVE(bytes) : NULL;
}

static bool parse_header(struct image_file *file, struct error *err)
{
	Elf64_Ehdr *header = &file->header;
	struct cursor cursor = cursor_over(file->head, file->head_bytes);
	cursor_read(&cursor, header, offsetof(Elf64_Ehdr, e_entry));
	if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
		return fail(err, "not an ELF file");
	file->is_32_bit = header->e_ident[EI_CLASS] == ELFCLASS32;
	if (header->e_machine != (file->is_32_bit ? EM_386 : EM_X86_64))
		return fail(err, "not a binary for x86-64 or i386");
	header->e_entry = read_word(file, &cursor);
	header->e_phoff = read_word(file, &cursor);
	header->e_shoff = read_word(file, &cursor);
	cursor_read(&cursor, (char *)header + offsetof(Elf64_Ehdr, e_flags),
	            sizeof(*header) - offsetof(Elf64_Ehdr, e_flags));
	return !cursor.failed || fail(err, "the ELF header is cut short");
}

static Elf64_Phdr parse_segment(const struct image_file *file, struct cursor *cursor)
{
	Elf64_Phdr wide;
	if (!file->is_32_bit) {
		cursor_read(cursor, &wide, sizeof(wide));
		return wide;
	}
	Elf32_Phdr narrow;
	cursor_read(cursor, &narrow, sizeof(narrow));
	return (Elf64_Phdr){narrow.p_type,  narrow.p_flags,  narrow.p_offset, narrow.p_vaddr,
	                    narrow.p_paddr, narrow.p_filesz, narrow.p_memsz,  narrow.p_align};
}

bool image_file_read_headers(struct image_file *file, const struct stat *status, struct error *err)
{
	file->size_bytes = status->st_size;
	file->most_table_bytes = MIN(file_budget_bytes(status), TABLE_MOST_BYTES);
	file->head = image_file_read(file, 0, MIN(file->size_bytes, HEAD_BYTES));
	if (!file->head)
		return file->size_bytes ? fail_os(err, "reading the ELF header") : fail(err, "the file is empty");
	file->head_bytes = MIN(file->size_bytes, HEAD_BYTES);
	if (!parse_header(file, err))
		return false;
	size_t count = file->header.e_phnum;
	if (count > MOST_SEGMENTS)
		return fail(err, "%zu ELF segments, more than the limit of %d", count, MOST_SEGMENTS);
	size_t size = count * (file->is_32_bit ? sizeof(Elf32_Phdr) : sizeof(Elf64_Phdr));
	SCOPED(mem) uint8_t *bytes = image_file_read(file, file->header.e_phoff, size);
	if (!bytes)
		return fail(err, "the ELF program headers are missing");
	for (struct cursor cursor = cursor_over(bytes, size); cursor.left;)
		vec_push(&file->segments, parse_segment(file, &cursor));
	return true;
}

void image_file_cleanup(struct image_file *file)
{
	fd_cleanup(&file->fd);
	vec_free(&file->segments);
	free(file->head);
}

const Elf64_Phdr *image_file_segment(const struct image_file *file, uint32_t type)
{
	VEC_FOR(segment, &file->segments)
		if (segment->p_type == type)
			return segment;
	return NULL;
}

static Elf64_Shdr parse_section(const struct image_file *file, struct cursor cursor)
{
	Elf64_Shdr section = {0};
	section.sh_name = cursor_u32(&cursor);
	section.sh_type = cursor_u32(&cursor);
	section.sh_flags = read_word(file, &cursor);
	section.sh_addr = read_word(file, &cursor);
	section.sh_offset = read_word(file, &cursor);
	section.sh_size = read_word(file, &cursor);
	return section;
}

void image_sections_read(const struct image_file *file, struct image_sections *sections)
{
	size_t entry_bytes = file->is_32_bit ? sizeof(Elf32_Shdr) : sizeof(Elf64_Shdr);
	size_t size = file->header.e_shnum * entry_bytes;
	SCOPED(mem) uint8_t *bytes = image_file_read(file, file->header.e_shoff, size);
	if (!bytes || file->header.e_shstrndx >= file->header.e_shnum)
		return;
	for (struct cursor cursor = cursor_over(bytes, size); cursor.left;)
		vec_push(&sections->all, parse_section(file, cursor_split(&cursor, entry_bytes)));
	Elf64_Shdr names = parse_section(file, cursor_at(bytes, size, file->header.e_shstrndx * entry_bytes));
	if (names.sh_size <= SECTION_NAMES_MOST_BYTES)
		sections->names = (char *)image_file_read(file, names.sh_offset, names.sh_size);
	sections->names_bytes = sections->names ? names.sh_size : 0;
}

void image_sections_cleanup(struct image_sections *sections)
{
	vec_free(&sections->all);
	free(sections->names);
}

const Elf64_Shdr *image_sections_find(const struct image_sections *sections, const char *name)
{
	size_t size = strlen(name) + 1;
	VEC_FOR(section, &sections->all)
		if (section->sh_type != SHT_NOBITS && section->sh_name + size <= sections->names_bytes &&
		    !memcmp(sections->names + section->sh_name, name, size))
			return section;
	return NULL;
}

uint8_t *image_section_read(const struct image_file *file, const Elf64_Shdr *section, size_t *size_out)
{
	SCOPED(mem) uint8_t *stored = image_file_read(file, section->sh_offset, section->sh_size);
	*size_out = stored ? section->sh_size : 0;
	if (!stored || !(section->sh_flags & SHF_COMPRESSED))
		return MOVE(stored);
	struct cursor cursor = cursor_over(stored, EXCHANGE(*size_out, 0));
	uint32_t method = read_word(file, &cursor);
	uLongf size = read_word(file, &cursor);
	read_word(file, &cursor); // the alignment
	if (method != ELFCOMPRESS_ZLIB || !size || size > file->most_table_bytes)
		return NULL;
	SCOPED(mem) uint8_t *bytes = mem_alloc(size);
	if (uncompress(bytes, &size, cursor.at, cursor.left) != Z_OK)
		return NULL;
	*size_out = size;
	return MOVE(bytes);
}
