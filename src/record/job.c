#include "record/job.h"

#include <pthread.h>

#include "base/mem.h"
#include "base/units.h"
#include "record/clock.h"

struct job {
	pthread_t thread;
	void (*run)(void *context);
	void *context;
};

static void *run_job(void *argument)
{
	const struct job *job = argument;
	job->run(job->context);
	return NULL;
}

struct job *job_start(void (*run)(void *context), void *context)
{
	SCOPED(mem) struct job *job = mem_alloc(sizeof(*job));
	*job = (struct job){.run = run, .context = context};
	if (!pthread_create(&job->thread, NULL, run_job, job))
		return MOVE(job);
	run(context);
	return NULL;
}

bool job_wait(struct job **job, int64_t patience_ns)
{
	if (!*job)
		return true;
	int64_t until_ns = clock_ns(CLOCK_MONOTONIC) + patience_ns;
	struct timespec until = {until_ns / NS_PER_S, until_ns % NS_PER_S};
	if (patience_ns ? pthread_clockjoin_np((*job)->thread, NULL, CLOCK_MONOTONIC, &until)
	                : pthread_tryjoin_np((*job)->thread, NULL))
		return false;
	free(MOVE(*job));
	return true;
}
