#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "base/scope.h"

enum {
	MOST_WORKERS = 64
};

struct batch {
	void (*run)(void *context, size_t job, unsigned worker);
	void *context;
	size_t job_count;
	atomic_size_t next_job;
	atomic_uint next_worker;
};

static unsigned width;

static void measure_width(void)
{
	cpu_set_t cpus;
	int count = sched_getaffinity(0, sizeof(cpus), &cpus) ? MOST_WORKERS : CPU_COUNT(&cpus);
	width = MIN(count, MOST_WORKERS);
}

unsigned parallel_width(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, measure_width);
	return width;
}

static void *work(void *argument)
{
	struct batch *batch = argument;
	unsigned worker = batch->next_worker++;
	for (size_t job; (job = batch->next_job++) < batch->job_count;)
		batch->run(batch->context, job, worker);
	return NULL;
}

void parallel_for(size_t job_count, void (*run)(void *context, size_t job, unsigned worker), void *context)
{
	struct batch batch = {.run = run, .context = context, .job_count = job_count};
	pthread_t threads[MOST_WORKERS];
	size_t started = 0;
	while (started + 1 < MIN(job_count, parallel_width()) && !pthread_create(&threads[started], NULL, work, &batch))
		started++;
	work(&batch);
	while (started)
		pthread_join(threads[--started], NULL);
}
