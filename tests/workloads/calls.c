// Usage: calls CASE. System calls whose names, counts and results are known. Built 32-bit too.
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

static FRAME void ask_parent(void)
{
	getppid();
}

static FRAME void count(void)
{
	for (int i = 0; i < 1000; i++)
		ask_parent();
	for (int i = 0; i < 7; i++)
		REQUIRE(fchdir(-1) && errno == EBADF);
	nap(20000);
	syscall(451, -1, 0, 0, 0);
	syscall(4000);
	syscall(-5);
#ifdef __x86_64__
	long result = 158; // sched_yield for a 32-bit caller, and arch_prctl otherwise
	__asm__ volatile("int $0x80" : "+a"(result) : : "r8", "r9", "r10", "r11", "memory");
#endif
	report(",\"parent\":%d", getppid());
}

static void fork_child(void)
{
	pid_t child = fork();
	if (!child)
		_exit(0);
	REQUIRE(waitpid(child, NULL, 0) == child);
	report(",\"child\":%d", child);
}

static void *replace_program(void *unused)
{
	report(",\"caller\":%d", gettid());
	execl("/nonexistent", "none", NULL);
	execl("/bin/true", "true", NULL);
	return unused;
}

static void exec_from_thread(void)
{
	pthread_join(start_thread(replace_program, NULL), NULL);
}

static int ends[2];

static void fill_pipe(int signal)
{
	(void)signal;
	REQUIRE(write(ends[1], "abc", 3) == 3);
}

static void *interrupt_main(void *unused)
{
	await_blocked(getpid(), SYS_readv);
	tgkill(getpid(), getpid(), SIGUSR1);
	return unused;
}

static void restart(void)
{
	char bytes[8];
	REQUIRE(!pipe(ends));
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = fill_pipe, .sa_flags = SA_RESTART}, NULL);
	start_thread(interrupt_main, NULL);
	REQUIRE(readv(ends[0], &(struct iovec){bytes, sizeof(bytes)}, 1) == 3);
	report("%s", "");
}

static void ignore(int signal)
{
	(void)signal;
}

static void be_refused(void)
{
	struct sock_filter code[] = {
	        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
	        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getsid, 0, 1),
	        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
	        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getpgid, 0, 1),
	        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
	        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	signal(SIGSYS, ignore);
	getsid(0);
	REQUIRE(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	REQUIRE(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){sizeof(code) / sizeof(*code), code}));
	REQUIRE(getsid(0) < 0);
	getpgid(0);
	report("%s", "");
}

// Each read is of as many bytes as its turn says, so that a row made of two calls' halves would show.
static void flood(void)
{
	static char bytes[64];
	int fd = open("/proc/self/exe", O_RDONLY);
	for (int i = 0; i < 20000; i++)
		REQUIRE(pread(fd, bytes, 1 + i % 61, 1 + i % 61) == 1 + i % 61);
}

// Floods for each byte of input.
static void serve(void)
{
	do
		report("%s", "");
	while (read(0, &(char){0}, 1) == 1 && (flood(), 1));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {{"count", count},     {"fork", fork_child},    {"exec", exec_from_thread},
	             {"restart", restart}, {"seccomp", be_refused}, {"serve", serve}};
	for (size_t i = 0; argc == 2 && i < sizeof(cases) / sizeof(*cases); i++) {
		if (!strcmp(cases[i].name, argv[1])) {
			cases[i].run();
			return 0;
		}
	}
	return 2;
}
