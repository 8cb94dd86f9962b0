// Keeps the kernel busy with one kind of call after another: "activities MILLISECONDS FOLDER".
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "workload.h"

enum {
	PAGE = 4096
};

static int file, pipes[2], udp, poller;
static char *pages, block[PAGE];

FRAME static void call_mmap(void)
{
	REQUIRE(!munmap(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), PAGE));
}

FRAME static void call_mprotect(void)
{
	REQUIRE(!mprotect(pages, PAGE, PROT_READ) && !mprotect(pages, PAGE, PROT_READ | PROT_WRITE));
}

FRAME static void call_mremap(void)
{
	REQUIRE(mremap(pages, 2 * PAGE, PAGE, 0) == pages);
	pages = mremap(pages, PAGE, 2 * PAGE, MREMAP_MAYMOVE);
}

FRAME static void call_madvise(void)
{
	REQUIRE(!madvise(pages, PAGE, MADV_RANDOM) && !madvise(pages, PAGE, MADV_NORMAL));
}

FRAME static void call_brk(void)
{
	char *end = sbrk(PAGE);
	REQUIRE(!brk(end));
}

FRAME static void call_read(void)
{
	REQUIRE(pwrite(file, block, PAGE, 0) == PAGE && pread(file, block, PAGE, 0) == PAGE);
}

FRAME static void call_stat(void)
{
	REQUIRE(!stat("./././kept", &(struct stat){0}));
}

FRAME static void call_open(void)
{
	REQUIRE(!close(open("./././kept", O_RDONLY)));
}

FRAME static void call_rename(void)
{
	REQUIRE(!rename("kept", "moved") && !rename("moved", "kept"));
}

FRAME static void call_unlink(void)
{
	REQUIRE(!link("kept", "linked") && !unlink("linked"));
}

FRAME static void call_mkdir(void)
{
	REQUIRE(!mkdir("folder", 0700) && !rmdir("folder"));
}

FRAME static void call_pipe(void)
{
	REQUIRE(write(pipes[1], block, PAGE) == PAGE && read(pipes[0], block, PAGE) == PAGE);
}

FRAME static void call_udp(void)
{
	REQUIRE(send(udp, block, PAGE, 0) == PAGE && recv(udp, block, PAGE, 0) == PAGE);
}

FRAME static void call_futex(void)
{
	REQUIRE(syscall(SYS_futex, block, FUTEX_WAIT, 1, NULL) < 0);
}

FRAME static void call_poll(void)
{
	REQUIRE(!poll(&(struct pollfd){pipes[0], POLLIN, 0}, 1, 0));
}

FRAME static void call_epoll(void)
{
	REQUIRE(epoll_wait(poller, &(struct epoll_event){0}, 1, 0) == 1);
}

static void prepare(void)
{
	pages = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	file = open("kept", O_RDWR | O_CREAT, 0600);
	poller = epoll_create1(0);
	REQUIRE(!pipe(pipes) && !epoll_ctl(poller, EPOLL_CTL_ADD, pipes[1], &(struct epoll_event){.events = EPOLLOUT}));
	struct sockaddr_in self = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	udp = socket(AF_INET, SOCK_DGRAM, 0);
	REQUIRE(!bind(udp, (void *)&self, sizeof(self)) &&
	        !getsockname(udp, (void *)&self, &(socklen_t){sizeof(self)}));
	REQUIRE(!connect(udp, (void *)&self, sizeof(self)));
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 3 && !chdir(argv[2]));
	prepare();
	void (*const calls[])(void) = {call_mmap, call_mprotect, call_mremap, call_madvise, call_brk,   call_read,
	                               call_stat, call_open,     call_rename, call_unlink,  call_mkdir, call_pipe,
	                               call_udp,  call_futex,    call_poll,   call_epoll};
	for (size_t i = 0; i < sizeof(calls) / sizeof(*calls); i++)
		for (struct budget budget = budget_start(atoi(argv[1])); budget_remains(&budget);)
			for (int left = 10; left; left--)
				calls[i]();
	report("%s", "");
	return 0;
}
