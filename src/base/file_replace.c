#include "base/file_replace.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"

bool file_replace(const char *path, const void *bytes, size_t size, mode_t mode)
{
	SCOPED(mem) char *draft = mem_printf("%s.XXXXXX", path);
	SCOPED(fd) int fd = mkostemp(draft, O_CLOEXEC);
	if (fd < 0)
		return false;
	if (file_write(fd, bytes, size) && !fchmod(fd, mode) && !rename(draft, path))
		return true;
	int cause = errno;
	unlink(draft);
	errno = cause;
	return false;
}

void file_make_parents(const char *path, mode_t mode)
{
	SCOPED(mem) char *copy = mem_strdup(path);
	for (char *slash = copy; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(copy, mode);
	}
}
