// Usage: heap kinds|family|threads|stacks|serve, heap extensions|plugins|bypass FOLDER, or heap confined
// root|files|size
//
// Allocates blocks whose sizes say where they come from. 32-bit too.
#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "workload.h"

enum {
	ROUNDS = 5,
	THREADS = 4,
	HANDED_BLOCKS = 20000,
	STACK_BYTES = 64 << 10
};

static volatile size_t too_much = SIZE_MAX / 2 + 1;
static void *volatile kept;

static FRAME void leak(int count, size_t size)
{
	while (count--)
		REQUIRE((kept = malloc(size)));
}

static FRAME __attribute__((constructor)) void before_main(void)
{
	leak(1, 999);
}

static FRAME void each_kind(void)
{
	free(malloc(101));
	char *zeros = calloc(2, 51);
	REQUIRE(zeros && !zeros[101]);
	free(zeros);
	void *block;
	REQUIRE(!posix_memalign(&block, 64, 103) && (uintptr_t)block % 64 == 0);
	free(block);
	free(aligned_alloc(8, 104));
	free(memalign(32, 105));
	free(realloc(malloc(106), 100007));
	free(NULL);

	char *text = realloc(NULL, 108);
	memcpy(text, "still here", sizeof("still here"));
	errno = 0;
	REQUIRE(!malloc(too_much) && errno == ENOMEM && !realloc(kept = text, too_much) && !strcmp(kept, "still here"));
	errno = EDOM;
	REQUIRE((kept = reallocarray(malloc(109), 10, 11)) && errno == EDOM);
}

// Those that the allocator lacks are NULL.
#define WEAK __attribute__((weak))
WEAK void *mallocx(size_t size, int flags);
WEAK void *rallocx(void *block, size_t size, int flags);
WEAK size_t xallocx(void *block, size_t size, size_t extra, int flags);
WEAK void dallocx(void *block, int flags);
WEAK void sdallocx(void *block, size_t size, int flags);
WEAK void *tc_malloc(size_t size);
WEAK void tc_free(void *block);

static FRAME void extensions(void (*free_in_plugin)(void *block))
{
	free_in_plugin(malloc(308));
	if (mallocx) {
		sdallocx(malloc(301), 301, 0);
		dallocx(rallocx(mallocx(302, 0), 100303, 0), 0);
		REQUIRE(xallocx(kept = mallocx(304, 0), 305, 0, 0) >= 305 && xallocx(kept, 1 << 20, 0, 0) < 1 << 20);
	}
	if (tc_malloc) {
		tc_free(malloc(306));
		free(tc_malloc(307));
	}
	report(", \"has\": %d", !!mallocx + !!sdallocx + !!tc_malloc);
}

static void extensions_with_plugin(const char *folder)
{
	char path[4096];
	snprintf(path, sizeof(path), "%s/heap-plugin-a.so", folder);
	void *library = dlopen(path, RTLD_NOW);
	REQUIRE(library);
	extensions(dlsym(library, "free_in_plugin"));
}

static void await_child(pid_t child)
{
	int status;
	REQUIRE(waitpid(child, &status, 0) == child && !status);
}

// Neither way of finding a function starts with the preloaded libraries.
static FRAME void bypass(const char *folder)
{
	char path[4096];
	snprintf(path, sizeof(path), "%s/heap-plugin-a.so", folder);
	void *deep = dlopen(path, RTLD_NOW | RTLD_DEEPBIND), *libc = dlopen("libc.so.6", RTLD_NOW);
	REQUIRE(deep && libc);
	((void (*)(void *))dlsym(deep, "swap_in_plugin"))(malloc(401));
	((void (*)(void *))dlsym(libc, "free"))(malloc(403));
	kept = ((void *(*)(size_t))dlsym(libc, "malloc"))(404);
	report("%s", "");
}

static void fork_confined(const char *how)
{
	leak(1, 1004);
	if (!strcmp(how, "root"))
		REQUIRE(!chroot("."));
	else
		REQUIRE(!setrlimit(strcmp(how, "files") ? RLIMIT_FSIZE : RLIMIT_NOFILE, &(struct rlimit){0, 0}));
	pid_t child = fork();
	if (!child) {
		leak(1, 1005);
		_exit(0);
	}
	await_child(child);
	report("%s", "");
}

static FRAME void family(void)
{
	char *arguments[] = {"heap", "leak", NULL}, *no_environment[] = {NULL};
	leak(10, 1001);
	pid_t forked = fork(), spawned;
	if (!forked) {
		free(kept);
		leak(20, 1002);
		execle("/proc/self/exe", "heap", "leak", NULL, no_environment);
		_exit(1);
	}
	await_child(forked);
	REQUIRE(!posix_spawn(&spawned, "/proc/self/exe", NULL, NULL, arguments, no_environment));
	await_child(spawned);
	leak(1, 1001);
	report(", \"forked\": %d, \"spawned\": %d", forked, spawned);
}

// Each block goes to whichever thread comes next, and its address is soon used again.
static FRAME void *hand_over(void *unused)
{
	static void *shelf;
	for (int i = 0; i < HANDED_BLOCKS; i++)
		free(__atomic_exchange_n(&shelf, i % 2 ? malloc(2001) : realloc(malloc(2000), 2001), __ATOMIC_ACQ_REL));
	free(__atomic_exchange_n(&shelf, NULL, __ATOMIC_ACQ_REL));
	return unused;
}

static FRAME void at_thread_exit(void *block)
{
	free(block);
	leak(1, 2003);
}

static pthread_key_t exit_key;

static FRAME void *end_soon(void *unused)
{
	pthread_setspecific(exit_key, malloc(2002));
	return unused;
}

static void threads(void)
{
	pthread_t all[THREADS];
	for (int i = 0; i < THREADS; i++)
		all[i] = start_thread(hand_over, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(all[i], NULL);
	REQUIRE(!pthread_key_create(&exit_key, at_thread_exit));
	for (int i = 0; i < 20; i++)
		pthread_join(start_thread(end_soon, NULL), NULL);
}

static FRAME void turn_left(int turns, size_t path);
static FRAME void turn_right(int turns, size_t path);

// Every path of six turns ends at the same instruction and stack pointer. The size's low bits are the turns.
static FRAME void choose(int turns, size_t path)
{
	if (!turns)
		leak(1, path);
	else
		(path >> (turns - 1) & 1 ? turn_right : turn_left)(turns - 1, path);
}

static FRAME void turn_left(int turns, size_t path)
{
	choose(turns, path);
}

static FRAME void turn_right(int turns, size_t path)
{
	choose(turns, path);
}

static FRAME void descend(int depth, size_t size)
{
	volatile char frame[1024];
	frame[0] = 0;
	depth ? descend(depth - 1, size) : leak(1, size + frame[0]);
}

static FRAME void stretch(size_t bytes)
{
	memset(alloca(bytes), 0, bytes);
	leak(1, 3002);
}

static FRAME void on_signal(int number)
{
	leak(1, 3003 + number - SIGUSR1);
}

static FRAME void in_coroutine(void)
{
	descend(10, 3004);
}

// Nothing is mapped above its stack.
static void run_coroutine(void)
{
	char *stack = mmap(NULL, 2 * STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ucontext_t home, away;
	REQUIRE(stack != MAP_FAILED && !munmap(stack + STACK_BYTES, STACK_BYTES) && !getcontext(&away));
	away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
	away.uc_link = &home;
	makecontext(&away, in_coroutine, 0);
	REQUIRE(!swapcontext(&home, &away) && !munmap(stack, STACK_BYTES));
}

static FRAME void stacks(void)
{
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
	for (int round = 0; round < ROUNDS; round++) {
		for (size_t path = 0; path < 64; path++)
			choose(6, 4096 + path);
		descend(700, 3001);
		stretch(round % 2 ? 128 << 10 : 64);
		raise(SIGUSR1);
		run_coroutine();
	}
}

static FRAME void *use_plugin(const char *folder, char letter)
{
	char path[4096];
	snprintf(path, sizeof(path), "%s/heap-plugin-%c.so", folder, letter);
	void *library = dlopen(path, RTLD_NOW);
	REQUIRE(library);
	void (*work)(void) = dlsym(library, "work");
	for (int round = 0; round < ROUNDS; round++)
		work();
	REQUIRE(!dlclose(library));
	return work;
}

static void *use_one_block(void *unused)
{
	free(malloc(5004));
	return unused;
}

// On `k` it allocates each kind, on `a` one block, which `r` frees, and on `m` more than fill 16 MiB of records.
// On `t` a hundred threads come and go.
static void serve(void)
{
	void *first = malloc(5001);
	report("%s", "");
	for (char order; read(STDIN_FILENO, &order, 1) == 1; report("%s", "")) {
		if (order == 'k')
			each_kind();
		else if (order == 'a')
			first = malloc(5002);
		for (int i = 0; order == 'm' && i < 300000; i++)
			free(malloc(5003));
		for (int i = 0; order == 't' && i < 100; i++)
			pthread_join(start_thread(use_one_block, NULL), NULL);
		if (order == 'r')
			free(first);
	}
}

int main(int argc, char **argv)
{
	REQUIRE(argc > 1);
	if (!strcmp(argv[1], "leak")) {
		leak(30, 1003);
	} else if (!strcmp(argv[1], "family")) {
		family();
	} else if (!strcmp(argv[1], "extensions")) {
		extensions_with_plugin(argv[2]);
	} else if (!strcmp(argv[1], "bypass")) {
		bypass(argv[2]);
	} else if (!strcmp(argv[1], "confined")) {
		fork_confined(argv[2]);
	} else if (!strcmp(argv[1], "serve")) {
		serve();
	} else if (!strcmp(argv[1], "plugins")) {
		void *first = use_plugin(argv[2], 'a');
		REQUIRE((uintptr_t)first / 4096 == (uintptr_t)use_plugin(argv[2], 'b') / 4096);
		report("%s", "");
	} else {
		(!strcmp(argv[1], "threads") ? threads : !strcmp(argv[1], "stacks") ? stacks : each_kind)();
		report("%s", "");
	}
	return 0;
}
