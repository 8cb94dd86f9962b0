// Usage: usage_loop processes|faults|idle COUNT
//
// Makes that many brief processes, page faults, or trips of a byte between two CPUs that are idle in between.
#include <err.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void make_processes(long count)
{
	while (count--) {
		pid_t child = fork();
		if (!child)
			_exit(0);
		if (child < 0 || waitpid(child, NULL, 0) < 0)
			err(1, "running a process");
	}
}

static void make_faults(long count)
{
	enum {
		PAGE_BYTES = 4096,
		SIZE_BYTES = 256 * PAGE_BYTES
	};
	char *pages = mmap(NULL, SIZE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (pages == MAP_FAILED)
		err(1, "mapping");
	for (long at = 0; at < count * PAGE_BYTES; at += PAGE_BYTES) {
		if (at % SIZE_BYTES == 0)
			madvise(pages, SIZE_BYTES, MADV_DONTNEED);
		((volatile char *)pages)[at % SIZE_BYTES] = 1;
	}
}

static void make_trips(long count)
{
	int pipes[2][2];
	if (pipe(pipes[0]) || pipe(pipes[1]))
		err(1, "making pipes");
	int side = !fork();
	cpu_set_t cpus = {0};
	CPU_SET(side, &cpus);
	char ball = 0;
	if (sched_setaffinity(0, sizeof(cpus), &cpus) || (side && write(pipes[0][1], &ball, 1) != 1))
		err(1, "starting on CPU %d", side);
	while (count--)
		if (read(pipes[side][0], &ball, 1) != 1 || write(pipes[!side][1], &ball, 1) != 1)
			err(1, "passing the byte");
	wait(NULL);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: usage_loop processes|faults|idle COUNT");
	long count = strtol(argv[2], NULL, 10);
	if (!strcmp(argv[1], "processes"))
		make_processes(count);
	else if (!strcmp(argv[1], "faults"))
		make_faults(count);
	else
		make_trips(count);
	return 0;
}
