// Reads a loop device of its own, many blocks at a time. Behind it is a hole in memory, so no disk sets the pace.
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/loop.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	BLOCK_BYTES = 4096,
	BATCH = 64,
	ROUNDS = 2500
};

// The device goes away when it is closed.
static int open_loop_device(void)
{
	struct loop_config config = {.fd = memfd_create("disk", 0), .info.lo_flags = LO_FLAGS_AUTOCLEAR};
	char path[32];
	snprintf(path, sizeof(path), "/dev/loop%d", ioctl(open("/dev/loop-control", O_RDWR), LOOP_CTL_GET_FREE));
	int fd = open(path, O_RDWR | O_DIRECT);
	return ftruncate((int)config.fd, 2L * BATCH * BLOCK_BYTES) || ioctl(fd, LOOP_CONFIGURE, &config) ? -1 : fd;
}

int main(void)
{
	static __attribute__((aligned(BLOCK_BYTES))) char block[BLOCK_BYTES];
	aio_context_t context = 0;
	int fd = open_loop_device();
	if (fd < 0 || syscall(SYS_io_setup, BATCH, &context))
		return 1;
	struct iocb reads[BATCH], *list[BATCH];
	struct io_event events[BATCH];
	// Every other block, so that none are merged.
	for (long i = 0; i < BATCH; i++) {
		reads[i] = (struct iocb){.aio_fildes = fd,
		                         .aio_lio_opcode = IOCB_CMD_PREAD,
		                         .aio_buf = (__u64)block,
		                         .aio_nbytes = BLOCK_BYTES,
		                         .aio_offset = 2 * i * BLOCK_BYTES};
		list[i] = &reads[i];
	}
	for (int round = 0; round < ROUNDS; round++)
		if (syscall(SYS_io_submit, context, BATCH, list) != BATCH ||
		    syscall(SYS_io_getevents, context, BATCH, BATCH, events, NULL) != BATCH)
			return 1;
	return 0;
}
