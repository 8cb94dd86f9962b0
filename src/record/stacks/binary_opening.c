#include "record/stacks/binary_opening.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "record/clock.h"

int open_in_proc(const struct mapping_notice *notice, const char *name, bool is_folder)
{
	int fd = -1;
	for (int i = 0; i < 2 && fd < 0; i++) {
		char path[80];
		snprintf(path, sizeof(path), "/proc/%u/%s", i ? notice->tid : notice->pid, name);
		fd = is_folder ? open(path, O_PATH | O_CLOEXEC) : file_open_regular(AT_FDCWD, path);
	}
	return fd;
}

// Whether one of a file's times lies between its mapping and now.
static bool is_since_mapping(struct timespec time, const struct mapping_notice *notice)
{
	int64_t ago_ns = clock_ns(CLOCK_REALTIME) - (MIN(MAX(time.tv_sec, 0), UINT32_MAX) * NS_PER_S + time.tv_nsec);
	return notice->time_ns && ago_ns >= 0 && ago_ns < probe_clock_ns() - notice->time_ns;
}

// Older kernels report the inode beneath an overlay, which may have another number.
static bool is_on_overlay(int fd)
{
	struct statfs status;
	return !fstatfs(fd, &status) && status.f_type == OVERLAYFS_SUPER_MAGIC;
}

// Takes the file if it is the one that was mapped. Devices are not compared: overlays and btrfs report two.
static bool accept_file(struct opening *opening, int file, bool is_at_its_path)
{
	SCOPED(fd) int fd = file;
	const struct mapping_notice *notice = &opening->notice;
	struct stat status;
	if (fd < 0 || fstat(fd, &status))
		return false;
	bool is_same =
	        status.st_ino == notice->inode ||
	        (is_at_its_path && notice->time_ns && !is_since_mapping(status.st_ctim, notice) && is_on_overlay(fd));
	// One that has been written since was overwritten, or is a new file with the old one's inode.
	if (!is_same || (opening->sought == SOUGHT_IMAGE && is_since_mapping(status.st_mtim, notice)))
		return false;
	opening->owner = status.st_uid;
	if (opening->sought == SOUGHT_JITDUMP) {
		opening->fd = status.st_uid == opening->uid ? MOVE_FD(fd) : -1;
		return true;
	}
	return image_open(MOVE_FD(fd), &opening->image, &(struct error){0});
}

void opening_search(void *context)
{
	struct opening *opening = context;
	if (opening->sought == SOUGHT_TMP) {
		struct open_how how = {.flags = O_PATH | O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
		opening->fd = (int)syscall(SYS_openat2, opening->root_fd, "tmp", &how, sizeof(how));
		return;
	}
	const struct mapping_notice *notice = &opening->notice;
	char mapped[48];
	snprintf(mapped, sizeof(mapped), "map_files/%" PRIx64 "-%" PRIx64, notice->start, notice->start + notice->size);
	(void)(accept_file(opening, open_in_proc(notice, mapped, false), false) ||
	       accept_file(opening, file_open_regular(opening->root_fd, notice->path), true) ||
	       accept_file(opening, open_in_proc(notice, "exe", false), false) ||
	       accept_file(opening, file_open_regular(AT_FDCWD, notice->path), false));
	if (opening->image && opening->is_late)
		image_open(fcntl(image_fd(opening->image), F_DUPFD_CLOEXEC, 0), &opening->stand_in_image,
		           &(struct error){0});
}

void opening_free(struct opening *opening)
{
	image_cleanup(&opening->image);
	image_cleanup(&opening->stand_in_image);
	fd_cleanup(&opening->fd);
	free(opening->notice.path);
	free(opening);
}
