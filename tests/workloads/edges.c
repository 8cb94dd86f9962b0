// Processes that begin, end or run in unusual ways.
//
//   edges headless          the first thread exits; a second answers each byte of input with a line
//   edges exec PROGRAM      a second thread calls exec
//   edges vfork PROGRAM     a child naps in its parent's address space, then calls exec
//   edges jit               a parent and its child generate different code at one address, and name it in perf maps
//   edges periodic          works for a fifth of every millisecond
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

static pthread_t first_thread;

FRAME static void *outlive_first(void *unused)
{
	REQUIRE(!pthread_join(first_thread, NULL));
	report("%s", "");
	for (char order; read(STDIN_FILENO, &order, 1) == 1; report("%s", "")) {
		burn(60);
		nap(1000);
	}
	return unused;
}

FRAME static void *replace_program(void *arguments)
{
	char **words = arguments;
	nap(1000);
	execv(words[0], words);
	give_up("execv");
}

// NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork): this is the case to be traced
FRAME static void borrow_memory(char **arguments)
{
	pid_t child = vfork();
	if (!child)
		replace_program(arguments);
	int status;
	REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}
// NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)

FRAME static void work(void)
{
	burn(60);
}

static void run_generated(void *page, const char *name)
{
	// push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret
	static const uint8_t code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
	char path[40];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "w");
	REQUIRE(map && fprintf(map, "%p %zx %s\n", page, sizeof(code), name) > 0 && !fclose(map));
	((void (*)(void (*)(void)))memcpy(page, code, sizeof(code)))(work);
	report("%s", "");
}

static int generate_in_both(void)
{
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	REQUIRE(page != MAP_FAILED);
	// Long enough for the recorder to see this process's /tmp.
	nap(300000);
	pid_t child = fork();
	REQUIRE(!child || waitpid(child, NULL, 0) == child);
	run_generated(page, child ? "parent_code" : "child_code");
	return 0;
}

static int work_periodically(void)
{
	int64_t due_ns = clock_ns(CLOCK_MONOTONIC);
	for (int i = 0; i < 2000; i++) {
		due_ns += 1000000;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
		                &(struct timespec){due_ns / 1000000000, due_ns % 1000000000}, NULL);
		for (int64_t until_ns = clock_ns(CLOCK_MONOTONIC) + 200000; clock_ns(CLOCK_MONOTONIC) < until_ns;)
			continue;
	}
	report(", \"cpu_ns\": %ld", (long)clock_ns(CLOCK_PROCESS_CPUTIME_ID));
	return 0;
}

int main(int argc, char **argv)
{
	REQUIRE(argc >= 2);
	if (!strcmp(argv[1], "jit"))
		return generate_in_both();
	if (!strcmp(argv[1], "periodic"))
		return work_periodically();
	if (!strcmp(argv[1], "headless")) {
		first_thread = pthread_self();
		start_thread(outlive_first, NULL);
		pthread_exit(NULL);
	}
	if (!strcmp(argv[1], "exec"))
		pthread_join(start_thread(replace_program, argv + 2), NULL);
	borrow_memory(argv + 2);
	report("%s", "");
	return 0;
}
