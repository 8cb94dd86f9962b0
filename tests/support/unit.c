#include "support/unit.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

uint64_t random_next(uint64_t *state)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	uint64_t mixed = (*state ^ *state >> 32) * 0x9e3779b97f4a7c15ULL;
	return mixed ^ mixed >> 29;
}

int memory_file(const void *bytes, size_t size)
{
	int fd = memfd_create("test", MFD_CLOEXEC);
	if (fd < 0 || (size && pwrite(fd, bytes, size, 0) != (ssize_t)size))
		abort();
	return fd;
}
