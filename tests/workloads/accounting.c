// `accounting HZ`: three threads that share a CPU, and what the kernel says of each.
//
// The kernel's figure leaves out time that a hypervisor admits to taking, and includes time that it took unannounced,
// during which no timer can fire. Each thread measures both.
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "workload.h"

struct worker {
	int bursts;
	int burst_ms;
	char json[256];
};

static int64_t period_ns;

// Unlike the scheduler's clock, this one runs whenever the thread is on a CPU.
static int open_task_clock(void)
{
	struct perf_event_attr attr = {
	        .size = sizeof(attr), .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_TASK_CLOCK};
	int fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	REQUIRE(fd >= 0);
	return fd;
}

static int64_t stolen_ns(int task_clock)
{
	int64_t on_cpu_ns;
	REQUIRE(read(task_clock, &on_cpu_ns, sizeof(on_cpu_ns)) == sizeof(on_cpu_ns));
	return on_cpu_ns - clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static int64_t ready_ns(void)
{
	char text[128];
	FILE *file = fopen("/proc/thread-self/schedstat", "r");
	REQUIRE(file && fgets(text, sizeof(text), file));
	fclose(file);
	char *second;
	strtoll(text, &second, 10);
	return strtoll(second, NULL, 10);
}

// Returns how much of the time went by in jumps that one late sample had to stand for.
FRAME static int64_t burst(int ms)
{
	int64_t frozen_ns = 0;
	int64_t last_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	for (int64_t end_ns = last_ns + ms * (int64_t)1000000; last_ns < end_ns;) {
		for (int i = 0; i < 2000; i++)
			__asm__ volatile("");
		int64_t step_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - last_ns;
		frozen_ns += step_ns > period_ns ? step_ns - period_ns : 0;
		last_ns += step_ns;
	}
	return frozen_ns;
}

static void *run_worker(void *argument)
{
	struct worker *worker = argument;
	int task_clock = open_task_clock();
	int64_t stolen_before_ns = stolen_ns(task_clock);
	int64_t frozen_ns = 0;
	for (int i = 0; i < worker->bursts; i++) {
		nap(5000);
		frozen_ns += burst(worker->burst_ms);
	}
	int64_t steal_ns = stolen_ns(task_clock) - stolen_before_ns;
	int64_t waited_ns = ready_ns();
	snprintf(worker->json, sizeof(worker->json),
	         "{\"tid\": %d, \"cpu_ns\": %ld, \"steal_ns\": %ld, \"frozen_ns\": %ld, \"ready_ns\": %ld}", gettid(),
	         clock_ns(CLOCK_THREAD_CPUTIME_ID), steal_ns > 0 ? steal_ns : 0, frozen_ns, waited_ns);
	return NULL;
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	period_ns = 1000000000 / strtol(argv[1], NULL, 10);
	pin(1);
	struct worker workers[] = {{1, 1500, ""}, {4, 300, ""}, {40, 25, ""}};
	pthread_t threads[3];
	for (int i = 0; i < 3; i++)
		threads[i] = start_thread(run_worker, &workers[i]);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	report(", \"threads\": [%s, %s, %s]", workers[0].json, workers[1].json, workers[2].json);
	return 0;
}
