// Makes disk requests of known size, in the current folder. `disk STEP` does one step of those in main().
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "workload.h"

enum {
	PAGE = 4096,
	MIB = 1 << 20,
	COLD_BYTES = 4 * MIB
};

static char *buffer;

static int open_file(const char *name, int flags)
{
	int fd = open(name, O_RDWR | O_CREAT | flags, 0600);
	REQUIRE(fd >= 0);
	return fd;
}

FRAME static void write_at(int fd, size_t size, off_t offset)
{
	REQUIRE(pwrite(fd, buffer, size, offset) == (ssize_t)size);
}

FRAME static void read_at(int fd, size_t size, off_t offset)
{
	REQUIRE(pread(fd, buffer, size, offset) == (ssize_t)size);
}

// A different page each time, and never the one after the last.
static off_t scattered(int turn, int pages)
{
	return (off_t)(turn * 37 % pages) * PAGE;
}

// The buffer is a mapping of another file, which must not be taken for the one that is read and written.
FRAME static void direct(void)
{
	int decoy = open_file("decoy", 0), fd = open_file("direct", O_DIRECT);
	REQUIRE(!ftruncate(decoy, MIB) && !fallocate(fd, 0, 0, 200 * PAGE));
	buffer = mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_SHARED, decoy, 0);
	for (int i = 0; i < 100; i++)
		write_at(fd, 2 * PAGE, (off_t)i * 2 * PAGE);
	for (int i = 0; i < 64; i++)
		read_at(fd, PAGE, scattered(i, 200));
}

// Leaves the writing to the kernel, and the file under another name.
FRAME static void buffered(void)
{
	int fd = open_file("unfinished", 0);
	for (int i = 0; i < 3; i++)
		write_at(fd, MIB, (off_t)i * MIB);
	REQUIRE(!rename("unfinished", "buffered"));
}

FRAME static void mapped(void)
{
	int fd = open_file("mapped", 0);
	REQUIRE(!ftruncate(fd, MIB));
	memset(mmap(NULL, MIB, PROT_WRITE, MAP_SHARED, fd, 0), 1, MIB);
}

// Small files lie side by side, so the kernel writes many of them in one request.
FRAME static void small(void)
{
	REQUIRE(!mkdir("small", 0700));
	for (int i = 0; i < 40; i++) {
		char name[32];
		snprintf(name, sizeof(name), "small/%d", i);
		write_at(open_file(name, 0), 2 * PAGE, 0);
	}
}

// Overwriting changes nothing that the journal must hold, so each of the last five flushes is this thread's own.
FRAME static void synced(void)
{
	int fd = open_file("synced", 0);
	for (int i = 0; i < 6; i++) {
		write_at(fd, PAGE, 0);
		REQUIRE(!fdatasync(fd));
	}
}

static int open_cold(const char *name)
{
	int fd = open_file(name, O_DIRECT);
	for (int i = 0; i < COLD_BYTES / MIB; i++)
		write_at(fd, MIB, (off_t)i * MIB);
	return open_file(name, 0);
}

FRAME static void cold(void)
{
	int fd = open_cold("in-order");
	for (off_t offset = 0; offset < COLD_BYTES; offset += PAGE)
		read_at(fd, PAGE, offset);
	fd = open_cold("scattered");
	REQUIRE(!posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM));
	for (int i = 0; i < 50; i++)
		read_at(fd, PAGE, scattered(i, COLD_BYTES / PAGE));
}

// One page is written under each name that the file has in turn.
FRAME static void names(void)
{
	REQUIRE(!mkdir("a", 0700));
	int fd = open_file("a/first", O_DIRECT);
	write_at(fd, PAGE, 0);
	REQUIRE(!rename("a/first", "a/second"));
	write_at(fd, PAGE, 0);
	REQUIRE(!rename("a", "b"));
	write_at(fd, PAGE, 0);
	REQUIRE(!link("b/second", "link") && !unlink("b/second"));
	write_at(fd, PAGE, 0);
	close(fd);
	REQUIRE(!unlink("link"));
	fd = open_file("reborn", O_DIRECT);
	write_at(fd, PAGE, 0);
	REQUIRE(!unlink("reborn"));
	write_at(fd, PAGE, 0);

	char folder[251] = {0};
	memset(folder, 'x', sizeof(folder) - 1);
	for (int depth = 0; depth < 17; depth++)
		REQUIRE(!mkdir(folder, 0700) && !chdir(folder));
	write_at(open_file("deep", O_DIRECT), PAGE, 0);
}

FRAME static void large(void)
{
	write_at(open_file("large", O_DIRECT), MIB, 0);
}

FRAME static void swap(void)
{
	pin(0);
	char *pages = mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	REQUIRE(!madvise(memset(pages, 1, MIB), MIB, MADV_PAGEOUT));
}

int main(int count, char **arguments)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} steps[] = {{"direct", direct}, {"buffered", buffered}, {"mapped", mapped},
	             {"small", small},   {"synced", synced},     {"cold", cold},
	             {"names", names},   {"large", large},       {"swap", swap}};
	buffer = aligned_alloc(PAGE, MIB);
	REQUIRE(count == 2 && buffer);
	memset(buffer, 1, MIB);
	for (size_t i = 0; i < sizeof(steps) / sizeof(*steps); i++) {
		if (!strcmp(steps[i].name, arguments[1])) {
			steps[i].run();
			report(",\"step\":\"%s\"", steps[i].name);
			return 0;
		}
	}
	give_up("a known step");
}
