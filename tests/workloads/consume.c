// Uses known amounts of memory, I/O, threads and descriptors.
//
//   consume peak MIB   touches that much, gives it back, and ends at once
//   consume keep MIB   touches that much, and ends at once
//   consume io         writes from threads that end, and from a child, and then says what the kernel counted
//   consume exec       writes, and then becomes `consume keep 1`
//   consume serve      for each byte of input: m touches 32 MiB more, f frees it all, t adds 3 threads, d opens 70
//   files
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

enum {
	MIB = 1 << 20,
	WRITE_BYTES = 1000
};

FRAME static void touch(volatile char *start, size_t size)
{
	for (size_t at = 0; at < size; at += 4096)
		start[at] = 1;
}

static char *reserve(size_t size)
{
	char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	REQUIRE(start != MAP_FAILED);
	madvise(start, size, MADV_NOHUGEPAGE);
	return start;
}

static void *write_some(void *count)
{
	static const char bytes[WRITE_BYTES];
	int fd = open("/dev/null", O_WRONLY);
	for (long i = 0; i < (long)count; i++)
		REQUIRE(write(fd, bytes, sizeof(bytes)) == sizeof(bytes));
	close(fd);
	return NULL;
}

static void *stay(void *unused)
{
	pause();
	return unused;
}

static void use_io(void)
{
	for (int i = 0; i < 4; i++)
		pthread_join(start_thread(write_some, (void *)500), NULL);
	pid_t child = fork();
	if (!child) {
		write_some((void *)3000);
		_exit(0);
	}
	REQUIRE(waitpid(child, NULL, 0) == child);
	char bytes[WRITE_BYTES];
	int fd = open("/dev/zero", O_RDONLY);
	for (int i = 0; i < 700; i++)
		REQUIRE(read(fd, bytes, sizeof(bytes)) == sizeof(bytes));
	burn(300);
	report(", \"child\": %d, \"cpu_ns\": %ld", child, clock_ns(CLOCK_PROCESS_CPUTIME_ID));
}

static void serve(void)
{
	char *start = reserve(256 * MIB);
	size_t used = 0;
	report("%s", "");
	for (char order; read(0, &order, 1) == 1; report("%s", "")) {
		if (order == 'm') {
			touch(start + used, 32 * MIB);
			used += 32 * MIB;
		}
		if (order == 'f')
			REQUIRE(!madvise(start, used, MADV_DONTNEED));
		for (int i = 0; order == 't' && i < 3; i++)
			start_thread(stay, NULL);
		for (int i = 0; order == 'd' && i < 70; i++)
			REQUIRE(open("/dev/null", O_RDONLY) >= 0);
	}
}

int main(int argc, char **argv)
{
	REQUIRE(argc >= 2);
	if (!strcmp(argv[1], "io")) {
		use_io();
	} else if (!strcmp(argv[1], "serve")) {
		serve();
	} else if (!strcmp(argv[1], "exec")) {
		touch(reserve(24 * MIB), 24 * MIB);
		write_some((void *)200);
		execl(argv[0], argv[0], "keep", "1", NULL);
		return 1;
	} else {
		REQUIRE(argc == 3);
		size_t size = (size_t)strtol(argv[2], NULL, 10) * MIB;
		char *start = reserve(size);
		pin(0);
		touch(start, size);
		if (!strcmp(argv[1], "peak"))
			munmap(start, size);
		report("%s", "");
	}
	return 0;
}
