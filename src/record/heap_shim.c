#include "record/heap_shim.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <xxhash.h>

#include "base/channel_layout.h"
#include "base/embed.h"
#include "base/file.h"
#include "record/tasks.h"

#define CACHE_FOLDER "/var/cache/wholetrace"

EMBED(shim, SHIM_FILE);

const struct mapping *heap_shim_mapping(const struct process *process)
{
	VEC_FOR(mapping, &process->space.mappings)
		if (mapping->binary->name && heap_shim_is_named(mapping->binary->name))
			return mapping;
	return NULL;
}

static size_t shim_bytes(void)
{
	return (uintptr_t)shim_end - (uintptr_t)shim;
}

static bool holds_shim(const char *path)
{
	SCOPED(buffer) struct buffer bytes = {0};
	return file_read_path(path, &bytes, shim_bytes() + 1) && bytes.count == shim_bytes() &&
	       !memcmp(bytes.items, shim, bytes.count);
}

static bool write_shim(const char *path, struct error *err)
{
	SCOPED(mem) char *draft = mem_printf("%s.XXXXXX", path);
	SCOPED(fd) int fd = mkostemp(draft, O_CLOEXEC);
	if (fd >= 0 && file_write(fd, shim, shim_bytes()) && !fchmod(fd, 0644) && !rename(draft, path))
		return true;
	fail_os(err, "writing %s", path);
	if (fd >= 0)
		unlink(draft);
	return false;
}

static bool publish_in(const char *folder, char **path_out, struct error *err)
{
	struct statvfs system;
	if ((mkdir(folder, 0755) ? errno != EEXIST : chmod(folder, 0755)) || statvfs(folder, &system))
		return fail_os(err, "making %s", folder);
	if (system.f_flag & ST_NOEXEC)
		return fail(err, "no library can be loaded from %s, which is mounted noexec", folder);
	SCOPED(mem)
	char *path =
	        mem_printf("%s/" HEAP_SHIM_NAME "-%08" PRIx32 ".so", folder, (uint32_t)XXH3_64bits(shim, shim_bytes()));
	if (!holds_shim(path) && !write_shim(path, err))
		return false;
	*path_out = MOVE(path);
	return true;
}

// /run is more often writable, and less often allows code.
bool heap_shim_publish(char **path_out, struct error *err)
{
	return publish_in(CACHE_FOLDER, path_out, err) || publish_in(CHANNEL_FOLDER, path_out, &(struct error){0}) ||
	       fail_while(err, "putting the heap shim where programs can load it");
}
