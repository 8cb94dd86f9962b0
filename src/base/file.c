#include "base/file.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/fd_path.h"

bool file_read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = TEMP_FAILURE_RETRY(pread(fd, (char *)bytes + done, size - done, offset + done));
		if (got == 0)
			errno = ENODATA;
		if (got <= 0)
			return false;
		done += got;
	}
	return true;
}

bool file_read_rest(int fd, struct buffer *out, size_t limit_bytes)
{
	for (size_t total = 0; total <= limit_bytes;) {
		vec_reserve(out, 16 << 10);
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, out->items + out->count, out->capacity - out->count));
		if (got <= 0)
			return got == 0;
		out->count += got;
		total += got;
	}
	errno = EFBIG;
	return false;
}

bool file_read_path(const char *path, struct buffer *out, size_t limit_bytes)
{
	SCOPED(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd >= 0 && file_read_rest(fd, out, limit_bytes);
}

bool file_write(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t put = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));
		if (put < 0)
			return false;
		done += put;
	}
	return true;
}

int file_open_regular(int root_fd, const char *path)
{
	struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
	SCOPED(fd)
	int handle = root_fd == AT_FDCWD ? open(path, O_PATH | O_CLOEXEC)
	                                 : (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
	struct stat status;
	if (handle < 0 || fstat(handle, &status))
		return -1;
	if (!S_ISREG(status.st_mode)) {
		errno = EINVAL;
		return -1;
	}
	// Without O_NONBLOCK, a lease on the file would hold us here.
	return open(fd_path(handle).text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}
