#include "symbols/debug_search.h"

#include <fcntl.h>
#include <limits.h>
#include <lzma.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "symbols/download.h"
#include "symbols/effort.h"
#include "symbols/symbol_index.h"

#define DEBUG_FOLDER "/usr/lib/debug"

enum {
	CHECKSUM_BLOCK_BYTES = 256 << 10
};

static bool has_checksum(int fd, uint32_t expected)
{
	struct stat status;
	if (fstat(fd, &status) || (uint64_t)status.st_size > file_budget_bytes(&status))
		return false;
	SCOPED(mem) uint8_t *block = mem_alloc(CHECKSUM_BLOCK_BYTES);
	uint32_t checksum = 0;
	for (off_t at = 0; at < status.st_size; at += CHECKSUM_BLOCK_BYTES) {
		size_t size = MIN(CHECKSUM_BLOCK_BYTES, status.st_size - at);
		if (!file_read_at(fd, block, size, at))
			return false;
		checksum = lzma_crc32(block, size, checksum);
	}
	return checksum == expected;
}

// Build ids decide where both files have one, which saves reading all of the file. `checksum` may be NULL.
static bool offer(const struct debug_search *search, int fd, const char *path, const uint32_t *checksum)
{
	SCOPED(elf_file) struct elf_file *file = elf_file_open(fd, true);
	if (!file)
		return false;
	bool matches = search->build_id.size && file->build_id.size ? build_id_equal(&search->build_id, &file->build_id)
	                                                            : checksum && has_checksum(fd, *checksum);
	return matches && search->on_match(search->context, MOVE(file), path);
}

static int open_in(const struct debug_search *search, int root_fd, const char *path)
{
	SCOPED(fd) int fd = root_fd == -1 ? -1 : file_open_regular(root_fd, path);
	struct stat status;
	return search->is_shared && (fstat(fd, &status) || (status.st_uid && status.st_uid != geteuid())) ? -1
	                                                                                                  : MOVE_FD(fd);
}

static bool try_path(const struct debug_search *search, const char *path, const uint32_t *checksum)
{
	return offer(search, open_in(search, search->root_fd, path), path, checksum) ||
	       offer(search, open_in(search, AT_FDCWD, path), path, checksum);
}

bool debug_search_offer(const struct debug_search *search, int fd)
{
	return offer(search, fd, NULL, NULL);
}

bool debug_search_path(const struct debug_search *search, const char *path)
{
	return path && *path == '/' && try_path(search, path, NULL);
}

bool debug_search_build_id(const struct debug_search *search)
{
	const struct build_id *id = &search->build_id;
	if (!id->size)
		return false;
	const struct symbol_index *index = search->options->index;
	for (size_t i = 0; i < index->files.count; i++) {
		const struct indexed_file *file = &index->files.items[i];
		if (build_id_equal(&file->build_id, id) &&
		    offer(search, file_open_regular(AT_FDCWD, file->path), file->path, NULL))
			return true;
	}
	SCOPED(buffer) struct buffer path = {0};
	buffer_printf(&path, DEBUG_FOLDER "/.build-id/%02x/", id->bytes[0]);
	for (size_t i = 1; i < id->size; i++)
		buffer_printf(&path, "%02x", id->bytes[i]);
	buffer_add_text(&path, ".debug");
	return debug_search_path(search, buffer_text(&path));
}

// Tries PREFIX, the folder of `path`, INFIX and `name`, joined.
static bool try_beside(const struct debug_search *search, const char *prefix, const char *path, const char *infix,
                       const char *name, const uint32_t *checksum)
{
	const char *slash = path ? strrchr(path, '/') : NULL;
	char joined[PATH_MAX];
	return slash &&
	       (size_t)snprintf(joined, sizeof(joined), "%s%.*s/%s%s", prefix, (int)(slash - path), path, infix, name) <
	               sizeof(joined) &&
	       try_path(search, joined, checksum);
}

bool debug_search_link(const struct debug_search *search, struct elf_file *binary, const char *path)
{
	struct cursor link = section_bytes(binary, elf_file_section(binary, ".gnu_debuglink"));
	const char *name = cursor_string(&link);
	cursor_take(&link, 3 - strlen(name) % 4);
	uint32_t checksum = cursor_u32(&link);
	if (link.failed || strchr(name, '/'))
		return false;
	return try_beside(search, "", path, "", name, &checksum) ||
	       try_beside(search, "", path, ".debug/", name, &checksum) ||
	       try_beside(search, DEBUG_FOLDER, path, "", name, &checksum);
}

bool debug_search_shared(const struct debug_search *search, struct elf_file *file, const char *path)
{
	struct cursor link = section_bytes(file, elf_file_section(file, ".gnu_debugaltlink"));
	const char *name = cursor_string(&link);
	struct debug_search shared = *search;
	if (!build_id_set(&shared.build_id, link.at, link.left))
		return false;
	// A relative name counts from where the file really is, and build-id folders hold links.
	SCOPED(mem) char *real_path = path ? realpath(path, NULL) : NULL;
	return debug_search_path(&shared, name) || try_beside(&shared, "", path, "", name, NULL) ||
	       try_beside(&shared, "", real_path, "", name, NULL) || debug_search_build_id(&shared) ||
	       debug_search_offer(&shared,
	                          download(search->options, DOWNLOAD_DEBUG_FILE, &shared.build_id, search->module));
}
