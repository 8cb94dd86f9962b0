// `accounting HZ`: three threads that share a CPU, and what the kernel says of each.
//
// The kernel's figure leaves out time that a hypervisor admits to taking, and includes time in which it
// delivered no timer interrupt. Each thread measures both.
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "workload.h"

struct worker {
	int bursts;
	int burst_ms;
	char json[256];
};

static int64_t period_ns;

// Unlike the scheduler's clock, this one runs whenever the thread is on a CPU. It also ticks like a sampling timer.
struct task_clock {
	int fd;
	const volatile struct perf_event_mmap_page *ticks; // an empty record for each
};

static struct task_clock task_clock_open(void)
{
	struct perf_event_attr attr = {.size = sizeof(attr),
	                               .type = PERF_TYPE_SOFTWARE,
	                               .config = PERF_COUNT_SW_TASK_CLOCK,
	                               .sample_period = period_ns};
	int fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	void *ring = mmap(NULL, (1 + 64) * 4096, PROT_READ, MAP_SHARED, fd, 0);
	REQUIRE(ring != MAP_FAILED);
	return (struct task_clock){fd, ring};
}

struct reading {
	int64_t cpu_ns, on_cpu_ns, ticked_ns;
};

static struct reading task_clock_read(const struct task_clock *clock)
{
	struct reading now = {.ticked_ns = clock->ticks->data_head / sizeof(struct perf_event_header) * period_ns};
	REQUIRE(read(clock->fd, &now.on_cpu_ns, sizeof(now.on_cpu_ns)) == sizeof(now.on_cpu_ns));
	now.cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	return now;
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

static void *run_worker(void *argument)
{
	struct worker *worker = argument;
	struct task_clock clock = task_clock_open();
	struct reading start = task_clock_read(&clock);
	for (int i = 0; i < worker->bursts; i++) {
		nap(5000);
		burn(worker->burst_ms);
	}
	int64_t waited_ns = ready_ns();
	struct reading end = task_clock_read(&clock);
	int64_t cpu_ns = end.cpu_ns - start.cpu_ns;
	snprintf(worker->json, sizeof(worker->json),
	         "{\"tid\": %d, \"cpu_ns\": %ld, \"steal_ns\": %ld, \"unticked_ns\": %ld, \"ready_ns\": %ld}", gettid(),
	         end.cpu_ns, MAX(end.on_cpu_ns - start.on_cpu_ns - cpu_ns, 0),
	         MAX(cpu_ns - (end.ticked_ns - start.ticked_ns), 0), waited_ns);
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
