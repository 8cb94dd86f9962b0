// A process to leave a recorder on. It waits for orders, a byte each, and answers each with the counts so far.
//
//   'c'  runs 5 new programs: copies of this one under names of their own, which generate code and are deleted later
//   't'  makes 2,000 calls of lseek that return 1, 2, 3 and so on, from generated code, and naps between them
//   'f'  fails to open 200 files whose names fill about 20 KB of a trace
//   'w'  wakes the thread "waiter", which has been in one call of read since the start or the last such order
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

enum {
	KEPT_PROGRAMS = 200
};

typedef void generated_code(void (*callee)(void));

static int ticks, programs, pipe_fds[2], seek_fd, children[KEPT_PROGRAMS];
static atomic_int waiter_tid;

static const char *map_path(int pid)
{
	static char path[40];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", pid);
	return path;
}

static const char *program_path(int number)
{
	static char path[40];
	snprintf(path, sizeof(path), "./program%d", number);
	return path;
}

static generated_code *generate(const char *name)
{
	// push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret
	static const uint8_t code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	FILE *map = fopen(map_path(getpid()), "w");
	REQUIRE(page != MAP_FAILED && map && fprintf(map, "%p %zx jit_%s\n", page, sizeof(code), name) > 0 &&
	        !fclose(map));
	return (generated_code *)memcpy(page, code, sizeof(code));
}

FRAME static void be_brief(void)
{
	burn(2);
	nap(200);
}

static void remove_program(int number)
{
	unlink(program_path(number));
	unlink(map_path(children[number % KEPT_PROGRAMS]));
}

FRAME static void run_program(void)
{
	if (programs >= KEPT_PROGRAMS)
		remove_program(programs - KEPT_PROGRAMS);
	const char *path = program_path(programs);
	int from = open("/proc/self/exe", O_RDONLY), to = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0700);
	REQUIRE(from >= 0 && to >= 0 && sendfile(to, from, NULL, 1 << 30) > 0 && !close(from) && !close(to));
	int status, child = children[programs++ % KEPT_PROGRAMS] = fork();
	if (!child) {
		execl(path, path, path + 2, NULL);
		give_up("execl");
	}
	REQUIRE(waitpid(child, &status, 0) == child && !status);
}

FRAME static void tick(void)
{
	for (int i = 0; i < 2000; i++) {
		REQUIRE(lseek(seek_fd, 1, SEEK_CUR) == ++ticks);
		if (i % 100 == 0)
			nap(50);
	}
}

static void fill(void)
{
	for (int i = 0; i < 200; i++) {
		char name[200];
		for (size_t at = 0; at < sizeof(name); at++)
			name[at] = at + 1 < sizeof(name) ? (char)('a' + random() % 16) : 0;
		REQUIRE(open(name, O_RDONLY) < 0);
		if (i % 10 == 0)
			nap(500);
	}
}

FRAME static void *wait_for_bytes(void *unused)
{
	prctl(PR_SET_NAME, "waiter");
	waiter_tid = gettid();
	for (char byte; read(pipe_fds[0], &byte, 1) == 1;)
		continue;
	return unused;
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		generate(argv[1])(be_brief);
		return 0;
	}
	generated_code *generated = generate("server");
	REQUIRE(!pipe(pipe_fds) && (seek_fd = memfd_create("ticks", 0)) >= 0);
	start_thread(wait_for_bytes, NULL);
	while (!waiter_tid)
		usleep(500);
	await_blocked(waiter_tid, SYS_read);
	for (int order = 0; order != EOF; order = getchar()) {
		for (int i = 0; order == 'c' && i < 5; i++)
			run_program();
		if (order == 'f')
			fill();
		if (order == 't')
			generated(tick);
		REQUIRE(order != 'w' || write(pipe_fds[1], "", 1) == 1);
		report(", \"ticks\": %d, \"programs\": %d", ticks, programs);
	}
	for (int number = programs - 1; number >= 0 && number >= programs - KEPT_PROGRAMS; number--)
		remove_program(number);
	unlink(map_path(getpid()));
	return 0;
}
