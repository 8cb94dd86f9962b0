#include "record/boot/files.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"

#define DRAFT_SUFFIX ".wholetrace-new"

enum {
	LARGEST_FILE_BYTES = 16 << 20
};

bool boot_root_is_live(void)
{
	return !getenv(BOOT_ROOT_VARIABLE);
}

char *boot_path(const char *path)
{
	const char *root = getenv(BOOT_ROOT_VARIABLE);
	// An empty name must not stand for the running system.
	return mem_printf("%s%s", !root ? "" : *root ? root : ".", path);
}

bool boot_file_exists(const char *path)
{
	SCOPED(mem) char *whole = boot_path(path);
	return !lstat(whole, &(struct stat){0});
}

bool boot_file_read(const char *path, struct buffer *out, struct error *err)
{
	SCOPED(mem) char *whole = boot_path(path);
	return file_read_path(whole, out, LARGEST_FILE_BYTES) || fail_os(err, "reading %s", whole);
}

static void make_folder_of(const char *whole)
{
	SCOPED(mem) char *copy = mem_strdup(whole);
	mkdir(dirname(copy), 0755);
}

static bool sync_folder_of(const char *whole, struct error *err)
{
	SCOPED(mem) char *copy = mem_strdup(whole);
	SCOPED(fd) int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return (fd >= 0 && !fsync(fd)) || fail_os(err, "writing the folder of %s", whole);
}

bool boot_file_write(const char *path, const struct buffer *contents, mode_t mode, struct error *err)
{
	SCOPED(mem) char *whole = boot_path(path);
	SCOPED(mem) char *draft = mem_printf("%s" DRAFT_SUFFIX, whole);
	struct stat old = {.st_mode = mode, .st_uid = -1, .st_gid = -1};
	stat(whole, &old);
	make_folder_of(whole);
	SCOPED(fd) int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
	// FAT has neither owners nor modes to set.
	if (fd >= 0 && (!fchown(fd, old.st_uid, old.st_gid) || errno == EPERM) &&
	    (!fchmod(fd, old.st_mode & 0777) || errno == EPERM) && file_write(fd, contents->items, contents->count) &&
	    !fsync(fd) && !rename(draft, whole))
		return sync_folder_of(whole, err);
	fail_os(err, "writing %s", whole);
	unlink(draft);
	return false;
}

bool boot_file_link(const char *path, const char *target, struct error *err)
{
	SCOPED(mem) char *whole = boot_path(path);
	make_folder_of(whole);
	return !symlink(target, whole) || errno == EEXIST ? sync_folder_of(whole, err)
	                                                  : fail_os(err, "making the link %s", whole);
}

bool boot_file_remove(const char *path, struct error *err)
{
	SCOPED(mem) char *whole = boot_path(path);
	SCOPED(mem) char *draft = mem_printf("%s" DRAFT_SUFFIX, whole);
	unlink(draft);
	if (!boot_file_exists(path))
		return true;
	return !unlink(whole) ? sync_folder_of(whole, err) : fail_os(err, "removing %s", whole);
}
