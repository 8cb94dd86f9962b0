// Maps and unmaps memory in known ways, and then calls exec. It is built 32-bit too.
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

#define PAGES(count) ((size_t)(count)*4096)

FRAME static char *map(char *at, size_t size, int protection)
{
	char *start = mmap(at, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0);
	REQUIRE(start != MAP_FAILED);
	return start;
}

FRAME static void unmap(char *start, size_t size)
{
	REQUIRE(!munmap(start, size));
}

FRAME static void whole(void)
{
	unmap(map(NULL, PAGES(3) - 100, PROT_READ | PROT_WRITE), PAGES(3) - 100);
	REQUIRE(mmap(NULL, PAGES(1), PROT_READ, MAP_PRIVATE, -1, 0) == MAP_FAILED);
}

FRAME static void in_parts(void)
{
	char *start = map(NULL, PAGES(10), PROT_NONE);
	unmap(start + PAGES(1), PAGES(2));
	map(start + PAGES(6), PAGES(4), PROT_READ);
}

FRAME static void moved(const char *path)
{
	char *start = mmap(NULL, PAGES(1), PROT_READ, MAP_SHARED, open(path, O_RDONLY), PAGES(2));
	unmap(mremap(start, PAGES(1), PAGES(500), MREMAP_MAYMOVE), PAGES(500));
}

FRAME static void heap(void)
{
	REQUIRE((intptr_t)sbrk(5000) != -1 && (intptr_t)sbrk(-2000) != -1);
}

// The child's unmapping is of its own copy.
FRAME static void forked(void)
{
	char *start = map(NULL, PAGES(7), PROT_READ);
	if (!fork()) {
		unmap(start, PAGES(7));
		map(NULL, PAGES(8), PROT_READ);
		_exit(0);
	}
	REQUIRE(wait(NULL) > 0);
}

int main(int argc, char **argv)
{
	if (argc > 1)
		return 0;
	whole();
	in_parts();
	moved(argv[0]);
	heap();
	forked();
	report("%s", "");
	fflush(stdout);
	execl(argv[0], argv[0], "again", NULL);
	return 1;
}
