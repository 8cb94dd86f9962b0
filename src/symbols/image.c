#include "symbols/image.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/cursor.h"
#include "symbols/image_tables.h"

enum {
	NOTES_MOST_BYTES = 64 << 10,
	DYNAMIC_MOST_BYTES = 64 << 10,
	MOST_NOTE_SEGMENTS = 16,
	NOTE_ALIGNMENT = 4, // whatever the segment states: linkers mix notes of both alignments in one
};

struct image {
	struct image_file file;
	struct timespec modified;
	struct build_id build_id;
	struct loaded_tables loaded;
	bool has_tables;
};

struct build_id_text build_id_text(const struct build_id *id)
{
	struct build_id_text hex = {""};
	for (size_t i = 0; i < id->size; i++)
		snprintf(hex.text + 2 * i, 3, "%02x", id->bytes[i]);
	return hex;
}

static void find_build_id(struct cursor notes, struct build_id *id)
{
	for (size_t size = notes.left; notes.left;) {
		Elf64_Nhdr note;
		cursor_read(&notes, &note, sizeof(note));
		const void *name = cursor_take(&notes, note.n_namesz);
		cursor_take(&notes, (notes.left - size) % NOTE_ALIGNMENT);
		const void *bytes = cursor_take(&notes, note.n_descsz);
		if (!notes.failed && note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) && note.n_descsz <= BUILD_ID_MOST_BYTES) {
			id->size = note.n_descsz;
			memcpy(id->bytes, bytes, id->size);
			return;
		}
		cursor_take(&notes, (notes.left - size) % NOTE_ALIGNMENT);
	}
}

static void read_build_id(struct image *image)
{
	unsigned tried = 0;
	VEC_FOR(segment, &image->file.segments) {
		if (segment->p_type != PT_NOTE || image->build_id.size || tried++ >= MOST_NOTE_SEGMENTS)
			continue;
		size_t size = MIN(segment->p_filesz, NOTES_MOST_BYTES);
		SCOPED(mem) uint8_t *notes = image_file_read(&image->file, segment->p_offset, size);
		if (notes)
			find_build_id(cursor_over(notes, size), &image->build_id);
	}
}

bool image_open(int fd, struct image **image_out, struct error *err)
{
	SCOPED(image) struct image *image = mem_zalloc(sizeof(*image));
	image->file.fd = fd;
	struct stat status;
	if (fstat(fd, &status))
		return fail_os(err, "examining the file");
	image->modified = status.st_mtim;
	if (!image_file_read_headers(&image->file, &status, err))
		return false;
	read_build_id(image);
	*image_out = MOVE(image);
	return true;
}

void image_free(struct image *image)
{
	if (!image)
		return;
	loaded_tables_cleanup(&image->loaded);
	image_file_cleanup(&image->file);
	free(image);
}

int image_fd(const struct image *image)
{
	return image->file.fd;
}

const struct build_id *image_build_id(const struct image *image)
{
	return &image->build_id;
}

bool image_unchanged(const struct image *image)
{
	// Not the change time: deleting or renaming the file moves that too. A file server could hang if asked.
	struct statx status;
	return !statx(image->file.fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_SIZE | STATX_MTIME, &status) &&
	       status.stx_size == image->file.size_bytes && status.stx_mtime.tv_sec == image->modified.tv_sec &&
	       status.stx_mtime.tv_nsec == image->modified.tv_nsec;
}

bool image_bias(const struct image *image, uint64_t address, uint64_t size, uint64_t offset, uint64_t *bias_out)
{
	// lld and mold pack segments into the same file pages, so the offset alone does not tell them apart. Code
	// comes first, and then the segment that fills most of the mapping.
	const Elf64_Phdr *best = NULL;
	uint64_t best_score = 0;
	VEC_FOR(segment, &image->file.segments) {
		uint64_t start = MAX(segment->p_offset, offset);
		uint64_t end = MIN(segment->p_offset + segment->p_filesz, offset + size);
		if (segment->p_type != PT_LOAD || start >= end)
			continue;
		uint64_t score = (end - start) | (uint64_t)(segment->p_flags & PF_X) << 63;
		if (score > best_score) {
			best = segment;
			best_score = score;
		}
	}
	if (best)
		*bias_out = address - offset + best->p_offset - best->p_vaddr;
	return best;
}

bool image_offset_of(const struct image *image, uint64_t address, uint64_t *offset_out)
{
	VEC_FOR(segment, &image->file.segments) {
		*offset_out = address - segment->p_vaddr + segment->p_offset;
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
			return *offset_out < image->file.size_bytes;
	}
	return false;
}

bool image_is_32_bit(const struct image *image)
{
	return image->file.is_32_bit;
}

// Some libraries can be run too, but only programs have the entry through which debuggers find the loader.
bool image_is_program(const struct image *image)
{
	const struct image_file *file = &image->file;
	const Elf64_Phdr *segment = image_file_segment(file, PT_DYNAMIC);
	size_t size = segment ? MIN(segment->p_filesz, DYNAMIC_MOST_BYTES) : 0, word_bytes = file->is_32_bit ? 4 : 8;
	SCOPED(mem) uint8_t *entries = size ? image_file_read(file, segment->p_offset, size) : NULL;
	for (struct cursor in = cursor_over(entries, entries ? size : 0); in.left; cursor_take(&in, 2 * word_bytes - 4))
		if (cursor_u32(&in) == DT_DEBUG)
			return true;
	return file->header.e_type == ET_EXEC;
}

void image_load_tables(struct image *image)
{
	if (!image->has_tables)
		loaded_tables_read(&image->loaded, &image->file);
	image->has_tables = true;
}

const struct unwind_tables *image_tables(const struct image *image)
{
	return image->has_tables ? &image->loaded.tables : NULL;
}

bool image_function(const struct image *image, uint64_t address, uint64_t *start_out, const char **name_out)
{
	return unwind_function(&image->loaded.tables, address, start_out, name_out);
}
