#include "base/pipe.h"

#include <limits.h>
#include <poll.h>
#include <signal.h>

#include "base/file.h"

static bool await_reader(int fd)
{
	while (!TEMP_FAILURE_RETRY(poll(&(struct pollfd){fd, POLLOUT}, 1, 1000))) {
		sigset_t waiting;
		if (!sigpending(&waiting) && (sigismember(&waiting, SIGINT) || sigismember(&waiting, SIGTERM))) {
			errno = ECANCELED;
			return false;
		}
	}
	return true;
}

bool pipe_write(int fd, const void *bytes, size_t size)
{
	// That much always fits in a pipe that has room.
	for (size_t done = 0; done < size; done += PIPE_BUF)
		if (!await_reader(fd) || !file_write(fd, (const char *)bytes + done, MIN(size - done, PIPE_BUF)))
			return false;
	return true;
}
