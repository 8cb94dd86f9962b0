// The headers of an x86 ELF file, 32-bit or 64-bit, in their 64-bit form. Private to the image.
//
// libelf sizes its own allocations by what the file claims, and the recorder opens files that other users can change
// under it, so these few structures are read directly, within limits.
#pragma once

#include <elf.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/vec.h"

struct image_file {
	int fd;
	uint64_t size_bytes, most_table_bytes;
	bool is_32_bit;
	Elf64_Ehdr header;
	VEC(Elf64_Phdr) segments;
	uint8_t *head; // the file's first bytes, where the headers and notes usually are
	size_t head_bytes;
};

struct image_sections {
	VEC(Elf64_Shdr) all;
	char *names;
	size_t names_bytes;
};

// Reads the header and the segments of the file in `fd`.
bool image_file_read_headers(struct image_file *file, const struct stat *status, struct error *err);
void image_file_cleanup(struct image_file *file);

// A part of the file, for the caller to free. NULL if it is empty, missing or past the limit for one table.
uint8_t *image_file_read(const struct image_file *file, uint64_t offset, uint64_t size);

// The first segment of a type, or NULL.
const Elf64_Phdr *image_file_segment(const struct image_file *file, uint32_t type);

// Leaves `sections` empty if the file has none that can be read.
void image_sections_read(const struct image_file *file, struct image_sections *sections);
void image_sections_cleanup(struct image_sections *sections);

// NULL unless the file holds the section's bytes.
const Elf64_Shdr *image_sections_find(const struct image_sections *sections, const char *name);

// Like image_file_read, and undoes compression.
uint8_t *image_section_read(const struct image_file *file, const Elf64_Shdr *section, size_t *size_out);
