// `fault_loop minor` touches fresh pages, and `fault_loop hard` those of a file that it keeps evicting.
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	PAGE_BYTES = 4096,
	PAGES = 256,
	BYTES = PAGES * PAGE_BYTES,
	MINOR_ROUNDS = 2000,
	HARD_ROUNDS = 600
};

int main(int argc, char **argv)
{
	bool hard = argc == 2 && !strcmp(argv[1], "hard");
	// The file is one hole, so reading it takes no time on a disk.
	int fd = hard ? open(".", O_TMPFILE | O_RDWR, 0600) : -1;
	if (hard && ftruncate(fd, BYTES))
		return 1;
	char *pages = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | (hard ? 0 : MAP_ANONYMOUS), fd, 0);
	if (pages == MAP_FAILED || madvise(pages, BYTES, MADV_RANDOM))
		return 1;
	for (int round = 0; round < (hard ? HARD_ROUNDS : MINOR_ROUNDS); round++) {
		for (int at = 0; at < BYTES; at += PAGE_BYTES)
			(void)((volatile char *)pages)[at];
		madvise(pages, BYTES, MADV_DONTNEED);
		if (hard)
			posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	}
	return 0;
}
