#include "workload.h"

#include <errno.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

void give_up(const char *condition)
{
	fprintf(stderr, "%s: not so: %s (errno: %s)\n", program_invocation_short_name, condition, strerror(errno));
	exit(1);
}

int64_t clock_ns(clockid_t clock)
{
	struct timespec now;
	REQUIRE(clock_gettime(clock, &now) == 0);
	return now.tv_sec * (int64_t)1000000000 + now.tv_nsec;
}

struct budget budget_start(int ms)
{
	return (struct budget){ms * (int64_t)1000000, clock_ns(CLOCK_THREAD_CPUTIME_ID)};
}

int budget_remains(struct budget *budget)
{
	int64_t step_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - budget->last_ns;
	budget->last_ns += step_ns;
	budget->left_ns -= step_ns < 1000000 ? step_ns : 1000000;
	return budget->left_ns > 0;
}

FRAME void burn(int ms)
{
	for (struct budget budget = budget_start(ms); budget_remains(&budget);)
		for (int i = 0; i < 50000; i++)
			__asm__ volatile("");
}

static long voluntary_switches(void)
{
	struct rusage usage;
	REQUIRE(getrusage(RUSAGE_THREAD, &usage) == 0);
	return usage.ru_nvcsw;
}

FRAME void nap(int us)
{
	struct timespec length = {us / 1000000, us % 1000000 * 1000L};
	long before = voluntary_switches();
	do
		nanosleep(&length, NULL);
	while (voluntary_switches() == before);
}

static cpu_set_t first_cpus;

__attribute__((constructor)) static void note_first_cpus(void)
{
	REQUIRE(sched_getaffinity(0, sizeof(first_cpus), &first_cpus) == 0);
}

int pin(int index)
{
	int cpu = -1;
	for (int left = index % CPU_COUNT(&first_cpus); left >= 0; left -= CPU_ISSET(cpu, &first_cpus))
		cpu++;
	cpu_set_t one;
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	REQUIRE(sched_setaffinity(0, sizeof(one), &one) == 0);
	return cpu;
}

pthread_t start_thread(void *(*function)(void *), void *argument)
{
	pthread_t thread;
	REQUIRE(pthread_create(&thread, NULL, function, argument) == 0);
	return thread;
}

// Unlike the state in stat, this file says "running" until the thread has really left its CPU.
void await_blocked(int tid, long system_call)
{
	char path[64];
	snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", tid);
	for (;; usleep(500)) {
		char text[32] = "";
		FILE *file = fopen(path, "r");
		REQUIRE(file && fgets(text, sizeof(text), file));
		fclose(file);
		if (text[0] != 'r' && strtol(text, NULL, 10) == system_call)
			return;
	}
}

void report(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	printf("{\"pid\": %d", getpid());
	vprintf(format, arguments);
	puts("}");
	fflush(stdout);
	va_end(arguments);
}
