// `faults FILE`: takes known page faults in a new file, and prints what getrusage counted in each step.
//
// Step `n` touches only the pages from n * PAGES on, of one mapping.
//
// `faults swap FILE` has anonymous pages swapped out instead, given the memory.reclaim of its control group.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "workload.h"

enum {
	PAGE = 4096,
	PAGES = 40,
	STEP = PAGES * PAGE,
	SKIPPED = 3 * PAGE, // of the file, before the mapping
	WITHIN = 24,        // the byte of each page that is touched
};

FRAME static void read_pages(const volatile char *start)
{
	for (int at = WITHIN; at < STEP; at += PAGE)
		(void)start[at];
}

FRAME static void write_pages(volatile char *start)
{
	for (int at = WITHIN; at < STEP; at += PAGE)
		start[at] = 1;
}

FRAME static void send_pages(const char *start)
{
	int ends[2];
	REQUIRE(!pipe(ends));
	for (int at = WITHIN; at < STEP; at += PAGE)
		REQUIRE(write(ends[1], start + at, 1) == 1);
}

static char *map(int fd, int steps)
{
	char *start = mmap(NULL, steps * STEP, PROT_READ | PROT_WRITE, MAP_PRIVATE | (fd < 0 ? MAP_ANONYMOUS : 0), fd,
	                   fd < 0 ? 0 : SKIPPED);
	REQUIRE(start != MAP_FAILED && !madvise(start, steps * STEP, MADV_RANDOM));
	return start;
}

// Each page is a write of its own, so that it is cached on its own.
static int make_cold_file(const char *path)
{
	static char page[PAGE] = "contents";
	int fd = open(path, O_RDWR | O_CREAT | O_EXCL, 0600);
	for (int at = 0; at < SKIPPED + 2 * STEP; at += PAGE)
		REQUIRE(write(fd, page, PAGE) == PAGE);
	REQUIRE(!fsync(fd) && !posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED));
	return fd;
}

static struct rusage usage(void)
{
	struct rusage now;
	getrusage(RUSAGE_SELF, &now);
	return now;
}

// The first fault of each of two fresh pages marks where the counts were read.
static void fault_in_steps(const char *path)
{
	char *file = map(make_cold_file(path), 2), *fresh = map(-1, 1);
	volatile char *marks = map(-1, 1);
	usage();
	marks[0] = 1;
	struct rusage before = usage();
	int64_t start_ns = clock_ns(CLOCK_MONOTONIC);
	read_pages(file);
	int64_t read_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
	send_pages(file + STEP);
	write_pages(fresh);
	write_pages(file);
	struct rusage after = usage();
	marks[PAGE] = 1;
	report(", \"file\": %lu, \"fresh\": %lu, \"marks\": %lu, \"major\": %ld, \"minor\": %ld, \"read_ns\": %ld",
	       (unsigned long)file, (unsigned long)fresh, (unsigned long)marks, after.ru_majflt - before.ru_majflt,
	       after.ru_minflt - before.ru_minflt, read_ns);
}

static void fault_from_swap(const char *reclaim_path)
{
	// Or else the stack and the code are reclaimed too, and their faults are counted.
	REQUIRE(!mlockall(MCL_CURRENT));
	char *fresh = map(-1, 1);
	pin(0);
	write_pages(fresh);
	// This only writes them: they stay cached until something reclaims them.
	REQUIRE(!madvise(fresh, STEP, MADV_PAGEOUT));
	int reclaim = open(reclaim_path, O_WRONLY);
	unsigned char resident[PAGES] = {1};
	for (int tries = 0; memchr(resident, 1, PAGES); tries++) {
		nap(10000);
		REQUIRE(tries < 500 && (write(reclaim, "1M", 2) > 0 || errno == EAGAIN));
		REQUIRE(!mincore(fresh, STEP, resident));
	}
	struct rusage before = usage();
	read_pages(fresh);
	report(", \"fresh\": %lu, \"major\": %ld", (unsigned long)fresh, usage().ru_majflt - before.ru_majflt);
}

int main(int argc, char **argv)
{
	REQUIRE(argc >= 2);
	if (argc == 3 && !strcmp(argv[1], "swap"))
		fault_from_swap(argv[2]);
	else
		fault_in_steps(argv[1]);
	return 0;
}
