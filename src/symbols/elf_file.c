#include "symbols/elf_file.h"

#include <libdeflate.h>
#include <lzma.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <zstd.h>

#include "base/file.h"
#include "base/parse.h"
#include "symbols/effort.h"

enum {
	SECTION_NAMES_MOST_BYTES = 16 << 20,
	COMPRESS_ZSTD = 2, // ELFCOMPRESS_ZSTD, which older headers lack
	NOTES_MOST_BYTES = 64 << 10,
	EMBEDDED_MOST_BYTES = 256 << 20
};

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

bool build_id_equal(const struct build_id *left, const struct build_id *right)
{
	return left->size == right->size && !memcmp(left->bytes, right->bytes, left->size);
}

bool build_id_set(struct build_id *id, const void *bytes, size_t size)
{
	id->size = size <= BUILD_ID_MOST_BYTES ? size : 0;
	if (id->size)
		memcpy(id->bytes, bytes, size);
	return id->size;
}

// libelf allocates for every section as it opens a file, and a count of 0 lets the file claim billions elsewhere.
static bool header_is_usable(const void *bytes, size_t size)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;
	if (size < sizeof(header))
		return false;
	memcpy(&header, bytes, sizeof(header));
	const unsigned char *ident = header.wide.e_ident;
	return !memcmp(ident, ELFMAG, SELFMAG) && ident[EI_DATA] == ELFDATA2LSB &&
	       (header.wide.e_type == ET_EXEC || header.wide.e_type == ET_DYN || header.wide.e_type == ET_REL) &&
	       (ident[EI_CLASS] == ELFCLASS32 ? header.narrow.e_shnum : header.wide.e_shnum);
}

static void read_build_id(struct elf_file *file)
{
	VEC_FOR(section, &file->sections) {
		if (section->header.sh_type != SHT_NOTE || section->header.sh_size > NOTES_MOST_BYTES)
			continue;
		Elf_Data *data = section_data(file, section);
		GElf_Nhdr note;
		for (size_t at = 0, name, value; data && (at = gelf_getnote(data, at, &note, &name, &value));) {
			const char *bytes = data->d_buf;
			if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 && !memcmp(bytes + name, "GNU", 4)) {
				build_id_set(&file->build_id, bytes + value, note.n_descsz);
				return;
			}
		}
	}
}

static bool read_sections(struct elf_file *file)
{
	size_t count, names_index;
	if (!file->elf || elf_getshdrnum(file->elf, &count) || elf_getshdrstrndx(file->elf, &names_index))
		return false;
	file->is_32_bit = gelf_getclass(file->elf) == ELFCLASS32;
	vec_extend_to(&file->sections, count);
	VEC_FOR(section, &file->sections) {
		section->handle = elf_getscn(file->elf, section - file->sections.items);
		if (!gelf_getshdr(section->handle, &section->header))
			return false;
	}
	struct section *names = elf_file_section_at(file, names_index);
	if (!names || names->header.sh_size > SECTION_NAMES_MOST_BYTES)
		return false;
	struct string_table strings = section_strings(file, names);
	VEC_FOR(section, &file->sections)
		section->name = string_table_at(strings, section->header.sh_name);
	read_build_id(file);
	return strings.size;
}

static struct elf_file *new_file(int fd, bool owns_fd)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, start_libelf);
	return mem_copy(&(struct elf_file){.fd = fd, .owns_fd = owns_fd}, sizeof(struct elf_file));
}

struct elf_file *elf_file_open(int fd, bool owns_fd)
{
	if (fd < 0)
		return NULL;
	SCOPED(elf_file) struct elf_file *file = new_file(fd, owns_fd);
	// The size comes first: files under /proc claim to be empty, and reading some of them has effects.
	Elf64_Ehdr header;
	struct stat status;
	if (fstat(fd, &status) || status.st_size < (off_t)sizeof(header) ||
	    !file_read_at(fd, &header, sizeof(header), 0) || !header_is_usable(&header, sizeof(header)))
		return NULL;
	file->budget_bytes = file_budget_bytes(&status);
	file->elf = elf_begin(fd, ELF_C_READ, NULL);
	return read_sections(file) ? MOVE(file) : NULL;
}

static bool unpack_xz(struct cursor packed, uint64_t most_bytes, struct buffer *out)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, EMBEDDED_MOST_BYTES, 0);
	stream.next_in = packed.at;
	stream.avail_in = packed.left;
	while (status == LZMA_OK && out->count < most_bytes) {
		vec_reserve(out, 64 << 10);
		stream.next_out = (uint8_t *)out->items + out->count;
		stream.avail_out = MIN(out->capacity, most_bytes) - out->count;
		status = lzma_code(&stream, LZMA_FINISH);
		out->count = stream.total_out;
	}
	lzma_end(&stream);
	return status == LZMA_STREAM_END;
}

struct elf_file *elf_file_open_embedded(struct elf_file *file)
{
	struct cursor packed = section_bytes(file, elf_file_section(file, ".gnu_debugdata"));
	SCOPED(buffer) struct buffer bytes = {0};
	if (packed.failed || !unpack_xz(packed, MIN(file->budget_bytes, EMBEDDED_MOST_BYTES), &bytes) ||
	    !header_is_usable(bytes.items, bytes.count))
		return NULL;
	SCOPED(elf_file) struct elf_file *embedded = new_file(-1, false);
	embedded->bytes = MOVE(bytes.items);
	embedded->budget_bytes = bytes.count;
	embedded->elf = elf_memory(embedded->bytes, bytes.count);
	return read_sections(embedded) ? MOVE(embedded) : NULL;
}

void elf_file_free(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	if (file->owns_fd)
		close(file->fd);
	free(file->bytes);
	VEC_FOR(section, &file->sections)
		free(section->unpacked);
	vec_free(&file->sections);
	free(file);
}

struct section *elf_file_section_at(const struct elf_file *file, size_t index)
{
	struct section *section = index && index < file->sections.count ? &file->sections.items[index] : NULL;
	return section && section->header.sh_type != SHT_NOBITS && section->header.sh_size ? section : NULL;
}

struct section *elf_file_section(const struct elf_file *file, const char *name)
{
	for (size_t i = 1; i < file->sections.count; i++)
		if (!strcmp(file->sections.items[i].name, name))
			return elf_file_section_at(file, i);
	return NULL;
}

struct section *elf_file_debug_section(const struct elf_file *file, const char *kind)
{
	char name[32];
	snprintf(name, sizeof(name), ".debug_%s", kind);
	struct section *section = elf_file_section(file, name);
	snprintf(name, sizeof(name), ".zdebug_%s", kind);
	return section ? section : elf_file_section(file, name);
}

static bool spend(struct elf_file *file, uint64_t size_bytes)
{
	if (size_bytes > file->budget_bytes)
		return false;
	file->budget_bytes -= size_bytes;
	return true;
}

static bool inflate_exactly(uint32_t method, struct cursor packed, void *out, size_t size)
{
	if (method == COMPRESS_ZSTD)
		return ZSTD_decompress(out, size, packed.at, packed.left) == size;
	struct libdeflate_decompressor *inflater = mem_checked(libdeflate_alloc_decompressor());
	bool done = method == ELFCOMPRESS_ZLIB &&
	            libdeflate_zlib_decompress(inflater, packed.at, packed.left, out, size, NULL) == LIBDEFLATE_SUCCESS;
	libdeflate_free_decompressor(inflater);
	return done;
}

// Steps over the header of a compressed section, and returns the size that it promises.
static uint64_t read_packing(const struct elf_file *file, const struct section *section, struct cursor *packed,
                             uint32_t *method_out)
{
	*method_out = cursor_u32(packed);
	if (!(section->header.sh_flags & SHF_COMPRESSED)) {
		*method_out = ELFCOMPRESS_ZLIB;
		return be64toh(cursor_u64(packed));
	}
	cursor_take(packed, file->is_32_bit ? 0 : 4);
	uint64_t size = file->is_32_bit ? cursor_u32(packed) : cursor_u64(packed);
	cursor_take(packed, file->is_32_bit ? 4 : 8); // alignment
	return size;
}

// libelf can do this too, but takes three times as long, keeps the packed bytes, and in older versions lacks zstd.
static Elf_Data *unpack(struct elf_file *file, struct section *section)
{
	GElf_Shdr header = section->header;
	SCOPED(mem) void *stored = mem_alloc(header.sh_size);
	if (!file_read_at(file->fd, stored, header.sh_size, header.sh_offset))
		return NULL;
	struct cursor packed = cursor_over(stored, header.sh_size);
	uint32_t method;
	uint64_t size = read_packing(file, section, &packed, &method);
	if (packed.failed || header.sh_type != SHT_PROGBITS || !spend(file, size))
		return NULL;
	SCOPED(mem) void *bytes = mem_alloc(size);
	// libdw would unpack a second layer, outside the budget.
	if (!inflate_exactly(method, packed, bytes, size) || (size >= 4 && !memcmp(bytes, "ZLIB", 4)))
		return NULL;
	// To libelf, and so to libdw, it becomes a plain section whose contents we supply.
	header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
	header.sh_size = 0;
	Elf_Data *data = gelf_update_shdr(section->handle, &header) ? elf_getdata(section->handle, NULL) : NULL;
	if (data) {
		data->d_buf = section->unpacked = MOVE(bytes);
		data->d_size = size;
	}
	return data;
}

Elf_Data *section_data(struct elf_file *file, struct section *section)
{
	if (!section)
		return NULL;
	if (!EXCHANGE(section->was_read, true) && spend(file, section->header.sh_size)) {
		bool is_packed = (section->header.sh_flags & SHF_COMPRESSED) ||
		                 (section->name && starts_with(section->name, ".zdebug_"));
		section->data = is_packed ? unpack(file, section) : elf_getdata(section->handle, NULL);
	}
	return section->data && section->data->d_buf ? section->data : NULL;
}

struct cursor section_bytes(struct elf_file *file, struct section *section)
{
	Elf_Data *data = section_data(file, section);
	return data ? cursor_over(data->d_buf, data->d_size) : (struct cursor){.failed = true};
}

struct string_table section_strings(struct elf_file *file, struct section *section)
{
	struct cursor bytes = section_bytes(file, section);
	const uint8_t *last = bytes.left ? memrchr(bytes.at, 0, bytes.left) : NULL;
	return (struct string_table){(const char *)bytes.at, last ? last - bytes.at + 1 : 0};
}

bool relocation_read(Elf_Data *data, int index, GElf_Rela *out)
{
	if (data->d_type == ELF_T_RELA)
		return gelf_getrela(data, index, out);
	GElf_Rel plain;
	if (!gelf_getrel(data, index, &plain))
		return false;
	*out = (GElf_Rela){plain.r_offset, plain.r_info, 0};
	return true;
}
