// Usage: map_and_unmap TIMES
#include <err.h>
#include <stdlib.h>
#include <sys/mman.h>

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: map_and_unmap TIMES");
	for (long left = strtol(argv[1], NULL, 10); left > 0; left--)
		if (munmap(mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096))
			err(1, "mapping a page");
	return 0;
}
