// The sections of an untrusted ELF file, through libelf. They are read on demand and never mapped, since the file can
// be cut at any moment, and a file's claims about sizes are checked before they are allocated. One thread at a time.
#pragma once

#include <gelf.h>

#include "base/cursor.h"
#include "base/vec.h"
#include "symbols/image.h"

struct section {
	Elf_Scn *handle;
	GElf_Shdr header;
	const char *name;
	bool was_read;
	Elf_Data *data;
	void *unpacked;
};

struct elf_file {
	Elf *elf;
	int fd;
	bool owns_fd;
	void *bytes; // of a file that was unpacked in memory
	bool is_32_bit;
	uint64_t budget_bytes; // how much more section_data may read
	VEC(struct section) sections;
	struct build_id build_id;
};

// NULL unless it is a little-endian ELF file with sections. With `owns_fd` it takes over `fd`, also on failure.
struct elf_file *elf_file_open(int fd, bool owns_fd);

// The file of symbols that MiniDebugInfo packs into `file`, or NULL.
struct elf_file *elf_file_open_embedded(struct elf_file *file);

void elf_file_free(struct elf_file *file);
DEFINE_CLEANUP(elf_file, elf_file_free)

// These give NULL for a section that is absent, or has no contents in this file.
struct section *elf_file_section(const struct elf_file *file, const char *name);
struct section *elf_file_debug_section(const struct elf_file *file, const char *kind); // .debug_KIND or .zdebug_KIND
struct section *elf_file_section_at(const struct elf_file *file, size_t index);

// Decompressed. NULL if `section` is NULL, or unreadable, or over the budget. The data belongs to `file`.
Elf_Data *section_data(struct elf_file *file, struct section *section);

// The same, as a cursor that has failed in those cases.
struct cursor section_bytes(struct elf_file *file, struct section *section);

// A string table, cut after its last terminator.
struct string_table {
	const char *text;
	size_t size;
};

struct string_table section_strings(struct elf_file *file, struct section *section);

static inline const char *string_table_at(struct string_table table, size_t offset)
{
	return offset < table.size ? table.text + offset : "";
}

// An entry of a section of either kind of relocations.
bool relocation_read(Elf_Data *data, int index, GElf_Rela *out);

bool build_id_equal(const struct build_id *left, const struct build_id *right);

// False, leaving the id empty, for a size that no build id has.
bool build_id_set(struct build_id *id, const void *bytes, size_t size);
