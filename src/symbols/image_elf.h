// The headers of an x86 ELF file, 32-bit or 64-bit, in their 64-bit form. Private to the image.
//
// libelf sizes its own allocations by what the file claims, and the recorder opens files that other users can change
// under it, so these few structures are read directly, within limits.
#pragma once

#include <elf.h>

#include "base/error.h"
#include "base/vec.h"

struct elf_file {
	int fd;
	uint64_t size_bytes;
	bool is_32_bit;
	Elf64_Ehdr header;
	VEC(Elf64_Phdr) segments;
	uint8_t *head; // the file's first bytes, where the headers and notes usually are
	size_t head_bytes;
};

struct elf_sections {
	VEC(Elf64_Shdr) all;
	char *names;
	size_t names_bytes;
};

// Reads the header and the segments of the file in `fd` and `size_bytes`.
bool elf_file_read_headers(struct elf_file *file, struct error *err);
void elf_file_cleanup(struct elf_file *file);

// A part of the file, for the caller to free. NULL if it is empty, missing or past the limit for one table.
uint8_t *elf_file_read(const struct elf_file *file, uint64_t offset, uint64_t size);

// The first segment of a type, or NULL.
const Elf64_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type);

// Leaves `sections` empty if the file has none that can be read.
void elf_sections_read(const struct elf_file *file, struct elf_sections *sections);
void elf_sections_cleanup(struct elf_sections *sections);

// NULL unless the file holds the section's bytes.
const Elf64_Shdr *elf_sections_find(const struct elf_sections *sections, const char *name);

// Like elf_file_read, and undoes compression.
uint8_t *elf_section_read(const struct elf_file *file, const Elf64_Shdr *section, size_t *size_out);
