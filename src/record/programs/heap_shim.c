#include "record/programs/heap_shim.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <xxhash.h>

#include "base/channel_layout.h"
#include "base/embed.h"
#include "base/file.h"
#include "base/file_replace.h"
#include "base/parse.h"
#include "record/tasks.h"

#define CACHE_FOLDER "/var/cache/wholetrace"
#define CACHE_VARIABLE "WHOLETRACE_CACHE_DIR"
#define STAND_IN_NAME "empty-32.so"

enum {
	KEPT_SECONDS = 30 * 24 * 3600 // since a version was last used
};

EMBED(shim, SHIM_FILE);
EMBED(stand_in, STAND_IN_FILE);

const struct mapping *heap_shim_mapping(const struct process *process)
{
	VEC_FOR(mapping, &process->space.mappings)
		if (mapping->binary->name && heap_shim_is_named(mapping->binary->name))
			return mapping;
	return NULL;
}

static size_t bytes_between(const char *start, const char *end)
{
	return (uintptr_t)end - (uintptr_t)start;
}

static bool put_file(const char *folder, const char *name, const char *start, const char *end, struct error *err)
{
	size_t size_bytes = bytes_between(start, end);
	SCOPED(mem) char *path = mem_printf("%s/%s", folder, name);
	SCOPED(buffer) struct buffer old = {0};
	if (file_read_path(path, &old, size_bytes + 1) && old.count == size_bytes &&
	    !memcmp(old.items, start, size_bytes))
		return true;
	return file_replace(path, start, size_bytes, 0644) || fail_os(err, "writing %s", path);
}

// Whoever could replace the shim could run code in every program that is recorded.
static bool make_folder(const char *folder, struct error *err)
{
	struct stat link, status;
	struct statvfs system;
	if (*folder != '/' || strpbrk(folder, PRELOAD_SEPARATORS "$"))
		return fail(err, "LD_PRELOAD cannot name %s: it must start with / and have no space, : or $", folder);
	if ((mkdir(folder, 0755) ? errno != EEXIST : chmod(folder, 0755)) || lstat(folder, &link) ||
	    stat(folder, &status) || statvfs(folder, &system))
		return fail_os(err, "making %s", folder);
	if (link.st_uid || status.st_uid || status.st_mode & (S_IWGRP | S_IWOTH))
		return fail(err, "%s is open to other users: it must be root's, with mode 0755", folder);
	return !(system.f_flag & ST_NOEXEC) ||
	       fail(err, "no library can be loaded from %s, which is mounted noexec", folder);
}

// Marks the files of this version as used, and removes those of others that have long not been.
static void tend_folder(const char *folder, const char *stem)
{
	DIR *list = opendir(folder);
	if (!list)
		return;
	for (const struct dirent *entry; (entry = readdir(list));) {
		struct stat status;
		if (starts_with(entry->d_name, stem))
			utimensat(dirfd(list), entry->d_name, NULL, AT_SYMLINK_NOFOLLOW);
		else if (heap_shim_is_named(entry->d_name) &&
		         !fstatat(dirfd(list), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) &&
		         status.st_mtime < time(NULL) - KEPT_SECONDS)
			unlinkat(dirfd(list), entry->d_name, 0);
	}
	closedir(list);
}

static bool publish_in(const char *folder, char **entry_out, struct error *err)
{
	static const char *const platforms[] = {"x86_64", "haswell", "xeon_phi", "i686", "i586"};
	SCOPED(mem)
	char *stem =
	        mem_printf(HEAP_SHIM_NAME "-%08" PRIx32, (uint32_t)XXH3_64bits(shim, bytes_between(shim, shim_end)));
	SCOPED(mem) char *name = mem_printf("%s.so", stem);
	if (!make_folder(folder, err) || !put_file(folder, name, shim, shim_end, err) ||
	    !put_file(folder, STAND_IN_NAME, stand_in, stand_in_end, err))
		return false;
	for (size_t i = 0; i < COUNT_OF(platforms); i++) {
		SCOPED(mem) char *path = mem_printf("%s/%s%s.so", folder, stem, platforms[i]);
		if (symlink(*platforms[i] == 'i' ? STAND_IN_NAME : name, path) && errno != EEXIST)
			return fail_os(err, "making %s", path);
	}
	tend_folder(folder, stem);
	*entry_out = mem_printf("%s/%s${PLATFORM}.so", folder, stem);
	return true;
}

// /run is more often writable, and less often allows code.
bool heap_shim_publish(char **entry_out, struct error *err)
{
	const char *chosen = secure_getenv(CACHE_VARIABLE);
	bool is_chosen = chosen && *chosen;
	return publish_in(is_chosen ? chosen : CACHE_FOLDER, entry_out, err) ||
	       (!is_chosen && publish_in(CHANNEL_FOLDER, entry_out, &(struct error){0})) ||
	       fail_while(err, "putting the heap shim where programs can load it (" CACHE_VARIABLE " names a folder)");
}
