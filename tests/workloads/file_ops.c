// Usage: file_ops FOLDER. Makes the folder, and does one of each operation in it. Built 32-bit too.
#define _FILE_OFFSET_BITS 64
#include <dirent.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "workload.h"

#define FAR (5LL << 30)

static char bytes[4096];

static FRAME void transfer(void)
{
	int fd = open("data", O_RDWR | O_CREAT | O_TRUNC, 0600);
	REQUIRE(write(fd, bytes, 1000) == 1000);
	REQUIRE(writev(fd, (struct iovec[]){{bytes, 10}, {bytes, 20}}, 2) == 30);
	REQUIRE(pread(fd, bytes, 100, 990) == 40);
	REQUIRE(pwrite(fd, bytes, 7, FAR) == 7);
	REQUIRE(preadv(fd, &(struct iovec){bytes, 5}, 1, FAR + 1) == 5);
	REQUIRE(!ftruncate(fd, FAR - 1) && !ftruncate(fd, 2000));
	REQUIRE(!fallocate(fd, 0, 100, 3000));
	REQUIRE(!fsync(fd) && !flock(fd, LOCK_EX) && !fstat(fd, &(struct stat){0}));
	REQUIRE(!close(fd));
	fd = open("data", O_WRONLY | O_APPEND);
	REQUIRE(write(fd, bytes, 9) == 9);
	REQUIRE(read(fd, bytes, 1) < 0);
	REQUIRE(!close(fd));
}

static FRAME void copy(void)
{
	int in = open("data", O_RDONLY), out = creat("copy", 0600);
	REQUIRE(sendfile(out, in, &(off_t){11}, 50) == 50);
	REQUIRE(copy_file_range(in, NULL, out, &(off_t){500}, 60, 0) == 60);

	aio_context_t context = 0;
	struct iocb request = {.aio_fildes = in, .aio_buf = (uintptr_t)bytes, .aio_nbytes = 70, .aio_offset = 8};
	REQUIRE(!syscall(SYS_io_setup, 1, &context));
	REQUIRE(syscall(SYS_io_submit, context, 2, (struct iocb *[]){&request, &request}) == 2);
}

static FRAME void arrange(void)
{
	REQUIRE(!mkdir("inner", 0700));
	DIR *folder = opendir("inner");
	int fd = dirfd(folder);
	REQUIRE(readdir(folder));
	REQUIRE(!renameat(AT_FDCWD, "./copy", fd, "moved"));
	REQUIRE(!linkat(fd, "moved", fd, "../hard", 0));
	REQUIRE(!symlink("inner/moved", "soft"));
	REQUIRE(readlink("soft", bytes, sizeof(bytes)) == 11);
	int linked = open("soft", O_RDONLY);
	REQUIRE(!chmod("hard", 0400) && !unlink("hard"));
	REQUIRE(!rename("inner", "outer"));
	REQUIRE(read(linked, bytes, 1) == 1);
	REQUIRE(!unlinkat(fd, "moved", 0));
	REQUIRE(read(linked, bytes, 1) == 1);
	REQUIRE(!rmdir("outer/"));
}

static FRAME void fail(const char *folder)
{
	char path[5000];
	REQUIRE(open("no//such/./file", O_RDONLY) < 0);
	snprintf(path, sizeof(path), "%s/absent", folder);
	REQUIRE(stat(path, &(struct stat){0}) < 0);

	// A path on a page that has never been touched, which a probe cannot read until the kernel has.
	int fd = memfd_create("path", 0);
	REQUIRE(write(fd, "untouched", 10) == 10);
	REQUIRE(access(mmap(NULL, 10, PROT_READ, MAP_PRIVATE, fd, 0), F_OK) < 0);

	for (int i = 0; i < 4999; i++)
		path[i] = i % 100 == 99 ? '/' : 'x';
	path[4999] = '\0';
	REQUIRE(mkdir(path, 0700) < 0);
	path[4000] = '\0';
	REQUIRE(mkdir(path, 0700) < 0);
}

static FRAME void use_what_is_no_file(void)
{
	int ends[2], counter = eventfd(1, 0);
	REQUIRE(!pipe(ends) && write(ends[1], bytes, 1) == 1 && read(ends[0], bytes, 1) == 1);
	REQUIRE(read(counter, bytes, 8) == 8 && !fstat(ends[0], &(struct stat){0}));
	REQUIRE(!close(ends[0]) && !close(counter));
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2 && !mkdir(argv[1], 0700) && !chdir(argv[1]));
	transfer();
	copy();
	arrange();
	fail(argv[1]);
	use_what_is_no_file();
	report("%s", "");
	return 0;
}
