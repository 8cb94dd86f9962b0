// Writes a known set of events through wholetrace.h; the argument says which.
#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wholetrace.h>

#include "workload.h"

#define RENDER WT_PROVIDER("Game.Render", WT_VERBOSE, 0x2)
#define SOUND WT_PROVIDER("Game.Sound", WT_WARNING, 0x4)

enum {
	THREADS = 8,
	EACH = 10000,
	BRIEF_THREADS = 100
};

__attribute__((constructor)) static void before_main(void)
{
	WT_EVENT("test", "first");
}

static void write_fields(void)
{
	struct {
		unsigned bits : 3;
	} packed = {5};
	static char long_text[40000];
	memset(long_text, 'x', sizeof(long_text) - 1);
	WT_EVENT("test", "fields", "least", INT64_MIN, "most", UINT64_MAX, "small", (short)-3, "bits", packed.bits,
	         "yes", (bool)true, "double", 0.1, "float", 0.1F, "nan", NAN, "text", "a\"b\n\xff", "none",
	         (const char *)NULL, "pointer", (void *)0x1234, "odd \"name\"", 1);
	WT_EVENT("test", "long", "text", long_text, "after", 7);
}

static FRAME void with_stack(void)
{
	WT_EVENT(WT_PROVIDER("test", WT_INFO | WT_STACK, 0), "stacked");
}

static void kinds(void)
{
	write_fields();
	for (int frame = 0; frame < 5; frame++) {
		WT_FRAME("test", "frame", "number", frame);
		WT_SPAN("test", "outer", "frame", frame);
		wt_span inner = WT_BEGIN("test", "inner");
		with_stack();
		wt_end(&inner);
		wt_end(&inner);
		WT_COUNTER("test", "whole", frame - 2);
		WT_COUNTER_IN("test", "part", frame / 4.0, "volts");
	}
	int evaluated = 0;
	WT_EVENT(RENDER, "draw");
	WT_EVENT(SOUND, "play");
	WT_EVENT(WT_PROVIDER("Game.Sound", WT_INFO, 0x4), "too detailed", "n", ++evaluated);
	WT_EVENT(WT_PROVIDER("Game.Sound", WT_ERROR, 0x8), "other keyword", "n", ++evaluated);
	WT_EVENT(WT_PROVIDER("Game.Sound", WT_ERROR, 0), "no keyword");
	WT_EVENT("other", "unwanted", "n", ++evaluated);
	report(", \"evaluated\": %d", evaluated);
}

static void sleeps(void)
{
	int cpus = (int)sysconf(_SC_NPROCESSORS_ONLN);
	for (int i = 0; i < 20 * cpus; i++) {
		int cpu = pin(i);
		WT_SPAN("test", "sleep", "on", cpu);
		nap(200);
	}
	report(", \"count\": %d", 20 * cpus);
}

static int handled;

static void on_signal(int number)
{
	WT_SPAN("test", "signal", "number", number);
	__atomic_add_fetch(&handled, 1, __ATOMIC_RELAXED);
}

static void *count_up(void *count)
{
	int tid = gettid();
	for (intptr_t i = 0; i < (intptr_t)count; i++) {
		errno = EDOM;
		WT_EVENT("test", "count", "i", i, "writer", tid);
		REQUIRE(errno == EDOM);
	}
	return NULL;
}

// The timer's signals land in the middle of writes.
static void threads(void)
{
	timer_t timer;
	sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
	REQUIRE(!timer_create(CLOCK_MONOTONIC, NULL, &timer));
	REQUIRE(!timer_settime(timer, 0, &(struct itimerspec){{0, 50000}, {0, 1}}, NULL));
	pthread_t all[THREADS];
	for (int i = 0; i < THREADS; i++)
		all[i] = start_thread(count_up, (void *)EACH);
	for (int i = 0; i < THREADS; i++)
		pthread_join(all[i], NULL);
	timer_delete(timer);
	for (int i = 0; i < BRIEF_THREADS; i++)
		pthread_join(start_thread(count_up, (void *)1), NULL);
	report(", \"threads\": %d, \"each\": %d, \"brief\": %d, \"signals\": %d", THREADS, EACH, BRIEF_THREADS,
	       handled);
}

static void family(void)
{
	wt_span span = WT_BEGIN("test", "parent");
	int children[3];
	for (int i = 0; i < 3; i++) {
		// The second is behind the C library's back.
		if ((children[i] = i == 1 ? (int)syscall(SYS_fork) : fork())) {
			waitpid(children[i], NULL, 0);
			continue;
		}
		WT_EVENT("test", "child", "i", i);
		wt_end(&span);
		WT_SPAN("test", "left open");
		if (i == 2)
			execl("/proc/self/exe", "provided", "nothing", NULL);
		_exit(0);
	}
	wt_end(&span);
	report(", \"children\": [%d, %d, %d]", children[0], children[1], children[2]);
}

static void crash(void)
{
	report("%s", "");
	fflush(stdout);
	WT_SPAN("test", "doomed");
	count_up((void *)10);
	kill(getpid(), SIGKILL);
}

static long shared_kib(void)
{
	char line[128];
	long kib = -1;
	FILE *status = fopen("/proc/self/status", "re");
	while (fgets(line, sizeof(line), status))
		if (!strncmp(line, "RssShmem:", strlen("RssShmem:")))
			kib = strtol(line + strlen("RssShmem:"), NULL, 10);
	fclose(status);
	return kib;
}

// Answers each byte of input.
static void serve(void)
{
	static char kilobyte[1024];
	memset(kilobyte, 'x', sizeof(kilobyte) - 1);
	wt_span span = 0;
	int noise = 0;
	for (int order = 0; order != EOF && order != 'q'; order = getchar()) {
		if (order == 'w')
			pthread_join(start_thread(count_up, (void *)100), NULL);
		if (order == 'b')
			span = WT_BEGIN("test", "long", "why", "waiting");
		if (order == 'e')
			wt_end(&span);
		if (order == 'c')
			WT_COUNTER("test", "level", 2.5);
		for (int i = 0; order == 'r' && i < 100000; i++)
			WT_EVENT("test", "noise", "i", noise++, "random", random());
		for (int i = 0; order == 'p' && i < 9000; i++)
			getppid();
		for (int i = 0; order == 'f' && i < 300000; i++)
			WT_EVENT("test", "flood", "text", kilobyte);
		report(", \"enabled\": %d, \"gate\": %u, \"shared_kib\": %ld", WT_ENABLED("test"), wt_gate,
		       shared_kib());
		fflush(stdout);
	}
}

int main(int count, char **arguments)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} parts[] = {{"kinds", kinds},   {"sleeps", sleeps}, {"threads", threads},
	             {"family", family}, {"crash", crash},   {"serve", serve}};
	REQUIRE(count == 2);
	for (size_t i = 0; i < sizeof(parts) / sizeof(parts[0]); i++)
		if (!strcmp(arguments[1], parts[i].name))
			parts[i].run();
	return 0;
}
