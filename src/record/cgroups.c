#include "record/cgroups.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/fd_path.h"

// Takes the first of the folders that has such a hierarchy.
static bool find_mount(struct cgroups *cgroups, const char *const folders[2], long type)
{
	*cgroups = (struct cgroups){.mount_fd = -1};
	for (size_t i = 0; i < 2 && !cgroups->mount; i++) {
		struct statfs status;
		if (statfs(folders[i], &status) || status.f_type != type)
			continue;
		cgroups->mount = folders[i];
		cgroups->mount_fd = open(folders[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	}
	return cgroups->mount;
}

void cgroups_init(struct cgroups *cgroups)
{
	static const char *const folders[] = {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"};
	find_mount(cgroups, folders, CGROUP2_SUPER_MAGIC);
}

void cgroups_init_cpu(struct cgroups *cgroups)
{
	static const char *const folders[] = {"/sys/fs/cgroup/cpu,cpuacct", "/sys/fs/cgroup/cpu"};
	if (!find_mount(cgroups, folders, CGROUP_SUPER_MAGIC))
		cgroups_init(cgroups);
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
	char path[PATH_MAX] = "";
	SCOPED(fd) int fd = open_group(cgroups, id);
	size_t prefix = strlen(cgroups->mount);
	if (readlink(fd_path(fd).text, path, sizeof(path) - 1) < 0 || strncmp(path, cgroups->mount, prefix) != 0)
		return 0;
	return *idmap_slot(&cgroups->strings, id) = trace_writer_string(writer, path[prefix] ? path + prefix : "/");
}

void cgroups_cleanup(struct cgroups *cgroups)
{
	fd_cleanup(&cgroups->mount_fd);
	idmap_cleanup(&cgroups->strings);
}
