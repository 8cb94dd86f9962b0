// `accounting HZ`: three threads that share a CPU, and what the kernel says of each.
//
// The kernel's figure leaves out time that a hypervisor admits to taking, and includes time in which it
// delivered no timer interrupt. Each thread measures both.
#include <linux/perf_event.h>
#include <semaphore.h>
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
	int tid;
	int64_t steal_ns, unticked_ns;
};

static int64_t period_ns;
static sem_t done;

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

FRAME static void retire(void)
{
	sem_post(&done);
	pause();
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
	struct reading end = task_clock_read(&clock);
	int64_t cpu_ns = end.cpu_ns - start.cpu_ns;
	worker->steal_ns = MAX(end.on_cpu_ns - start.on_cpu_ns - cpu_ns, 0);
	worker->unticked_ns = MAX(cpu_ns - (end.ticked_ns - start.ticked_ns), 0);
	worker->tid = gettid();
	retire();
	return NULL;
}

// The kernel's figures are read once the thread has retired, so that they stand still.
static char *describe(const struct worker *worker)
{
	await_blocked(worker->tid, SYS_pause);
	char text[128], *rest, *json;
	snprintf(text, sizeof(text), "/proc/self/task/%d/schedstat", worker->tid);
	FILE *file = fopen(text, "r");
	REQUIRE(file && fgets(text, sizeof(text), file));
	fclose(file);
	long cpu_ns = strtol(text, &rest, 10);
	REQUIRE(asprintf(&json,
	                 "{\"tid\": %d, \"cpu_ns\": %ld, \"ready_ns\": %ld, \"steal_ns\": %ld, \"unticked_ns\": %ld}",
	                 worker->tid, cpu_ns, strtol(rest, NULL, 10), worker->steal_ns, worker->unticked_ns) > 0);
	return json;
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	period_ns = 1000000000 / strtol(argv[1], NULL, 10);
	pin(1);
	sem_init(&done, 0, 0);
	static struct worker workers[] = {
	        {.bursts = 1, .burst_ms = 1500}, {.bursts = 4, .burst_ms = 300}, {.bursts = 40, .burst_ms = 25}};
	for (int i = 0; i < 3; i++)
		start_thread(run_worker, &workers[i]);
	for (int i = 0; i < 3; i++)
		sem_wait(&done);
	report(", \"threads\": [%s, %s, %s]", describe(&workers[0]), describe(&workers[1]), describe(&workers[2]));
	return 0;
}
