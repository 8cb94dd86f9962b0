#include "record/cgroups.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>

void cgroups_init(struct cgroups *cgroups)
{
	static const char *const mounts[] = {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"};
	*cgroups = (struct cgroups){.mount_fd = -1};
	for (size_t i = 0; i < COUNT_OF(mounts) && !cgroups->mount; i++) {
		struct statfs status;
		if (statfs(mounts[i], &status) || status.f_type != CGROUP2_SUPER_MAGIC)
			continue;
		cgroups->mount = mounts[i];
		cgroups->mount_fd = open(mounts[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	}
}

// A group's id is its folder's file handle.
static int open_group(const struct cgroups *cgroups, uint64_t id)
{
	enum {
		FILEID_KERNFS = 0xfe
	};
	SCOPED(mem) struct file_handle *handle = mem_alloc(sizeof(*handle) + sizeof(id));
	*handle = (struct file_handle){sizeof(id), FILEID_KERNFS};
	memcpy(handle->f_handle, &id, sizeof(id));
	return open_by_handle_at(cgroups->mount_fd, handle, O_PATH | O_CLOEXEC);
}

uint32_t cgroups_path(struct cgroups *cgroups, struct trace_writer *writer, uint64_t id)
{
	uint32_t known = idmap_get(&cgroups->strings, id);
	if (known || !cgroups->mount)
		return known;
	char link[40], path[PATH_MAX] = "";
	SCOPED(fd) int fd = open_group(cgroups, id);
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	size_t prefix = strlen(cgroups->mount);
	if (readlink(link, path, sizeof(path) - 1) < 0 || strncmp(path, cgroups->mount, prefix) != 0)
		return 0;
	return *idmap_slot(&cgroups->strings, id) = trace_writer_string(writer, path[prefix] ? path + prefix : "/");
}

void cgroups_cleanup(struct cgroups *cgroups)
{
	fd_cleanup(&cgroups->mount_fd);
	idmap_cleanup(&cgroups->strings);
}
