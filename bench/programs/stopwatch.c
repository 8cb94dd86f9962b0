// Usage: stopwatch FILE COMMAND...
//
// Runs a command, and writes "WALL_NS CPU_NS PEAK_BYTES" to the file. The CPU time covers the command's descendants.
// A child's peak memory starts from its parent's, so the parent has to be this small.
#include <err.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock.h"

static int64_t in_ns(struct timeval time)
{
	return time.tv_sec * NS_PER_S + time.tv_usec * NS_PER_US;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: stopwatch FILE COMMAND...");
	int64_t start_ns = now_ns();
	pid_t child = fork();
	if (child == 0) {
		execvp(argv[2], argv + 2);
		err(127, "%s", argv[2]);
	}
	int status;
	struct rusage usage;
	if (child < 0 || wait4(child, &status, 0, &usage) < 0)
		err(1, "running %s", argv[2]);
	int64_t wall_ns = now_ns() - start_ns;
	FILE *file = fopen(argv[1], "w");
	if (!file)
		err(1, "%s", argv[1]);
	fprintf(file, "%ld %ld %ld\n", wall_ns, in_ns(usage.ru_utime) + in_ns(usage.ru_stime), usage.ru_maxrss * 1024);
	return fclose(file) || status;
}
