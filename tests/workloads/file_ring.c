// Usage: file_ring FOLDER. Makes the folder, and does one of each io_uring operation in it.
#include <liburing.h>
#include <unistd.h>

#include "workload.h"

static struct io_uring ring;
static struct io_uring_sqe *request;
static char bytes[4096];

static FRAME int finish(int flags)
{
	struct io_uring_cqe *done;
	request->flags |= flags;
	REQUIRE(io_uring_submit(&ring) == 1 && !io_uring_wait_cqe(&ring, &done));
	int result = done->res;
	io_uring_cqe_seen(&ring, done);
	return result;
}

#define RUN_WITH(flags, op, ...) (io_uring_prep_##op(request = io_uring_get_sqe(&ring), __VA_ARGS__), finish(flags))
#define RUN(op, ...) RUN_WITH(0, op, __VA_ARGS__)

int main(int argc, char **argv)
{
	int ends[2];
	REQUIRE(argc == 2 && !mkdir(argv[1], 0700) && !chdir(argv[1]) && !pipe(ends));
	REQUIRE(!io_uring_queue_init(8, &ring, 0));
	int fd = RUN(openat, AT_FDCWD, "data", O_RDWR | O_CREAT, 0600);
	REQUIRE(RUN(write, fd, bytes, 1000, -1) == 1000);
	REQUIRE(RUN(writev, fd, &(struct iovec){bytes, 30}, 1, -1) == 30);
	REQUIRE(RUN_WITH(IOSQE_ASYNC, read, fd, bytes, 100, 990) == 40);
	REQUIRE(!io_uring_register_files(&ring, (int[]){fd, ends[1]}, 2));
	REQUIRE(RUN_WITH(IOSQE_FIXED_FILE, read, 0, bytes, 20, 5) == 20);
	REQUIRE(RUN_WITH(IOSQE_FIXED_FILE, write, 1, bytes, 2, 0) == 2);
	REQUIRE(RUN(read, ends[0], bytes, 2, 0) == 2);
	REQUIRE(RUN(splice, fd, 3, ends[1], -1, 50, 0) == 50);
	REQUIRE(!RUN(fsync, fd, 0) && !RUN(fallocate, fd, 0, 100, 3000));
	REQUIRE(!RUN(close, fd));
	REQUIRE(RUN(statx, AT_FDCWD, "absent", 0, STATX_SIZE, &(struct statx){0}) == -ENOENT);
	REQUIRE(!RUN(mkdirat, AT_FDCWD, "inner", 0700));
	REQUIRE(!RUN(renameat, AT_FDCWD, "data", AT_FDCWD, "inner/moved", 0));
	REQUIRE(!RUN(linkat, AT_FDCWD, "inner/moved", AT_FDCWD, "hard", 0));
	REQUIRE(!RUN(symlinkat, "hard", AT_FDCWD, "soft"));
	REQUIRE(!RUN(unlinkat, AT_FDCWD, "hard", 0));
	report("%s", "");
	return 0;
}
