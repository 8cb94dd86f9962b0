#include "record/job.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/file.h"
#include "base/mem.h"
#include "base/parse.h"
#include "record/clock.h"

struct job {
	pthread_t thread;
	void (*run)(void *context);
	void *context;
	atomic_int tid; // 0 until the thread has had a CPU
	// ThreadSanitizer does not know pthread_clockjoin_np, which would do for these.
	pthread_mutex_t lock;
	pthread_cond_t ended;
	atomic_bool has_ended;
};

static void *run_job(void *argument)
{
	struct job *job = argument;
	job->tid = gettid();
	job->run(job->context);
	pthread_mutex_lock(&job->lock);
	job->has_ended = true;
	pthread_mutex_unlock(&job->lock);
	pthread_cond_signal(&job->ended);
	return NULL;
}

struct job *job_try_start(void (*run)(void *context), void *context)
{
	SCOPED(mem) struct job *job = mem_alloc(sizeof(*job));
	*job = (struct job){
	        .run = run, .context = context, .lock = PTHREAD_MUTEX_INITIALIZER, .ended = PTHREAD_COND_INITIALIZER};
	errno = pthread_create(&job->thread, NULL, run_job, job);
	return errno ? NULL : MOVE(job);
}

struct job *job_start(void (*run)(void *context), void *context)
{
	struct job *job = job_try_start(run, context);
	if (!job)
		run(context);
	return job;
}

static bool await_end(struct job *job, int64_t patience_ns)
{
	struct timespec until = deadline_after(patience_ns);
	pthread_mutex_lock(&job->lock);
	while (!job->has_ended && !pthread_cond_clockwait(&job->ended, &job->lock, CLOCK_MONOTONIC, &until))
		continue;
	pthread_mutex_unlock(&job->lock);
	return job->has_ended;
}

bool job_wait(struct job **job, int64_t patience_ns)
{
	if (!*job)
		return true;
	// Once the work is done, nothing can block the thread.
	if (patience_ns ? !await_end(*job, patience_ns) || pthread_join((*job)->thread, NULL)
	                : pthread_tryjoin_np((*job)->thread, NULL))
		return false;
	free(MOVE(*job));
	return true;
}

bool job_is_blocked(const struct job *job)
{
	char path[48];
	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", job->tid);
	SCOPED(buffer) struct buffer status = {0};
	const char *name_end = file_read_path(path, &status, 4096) ? strrchr(buffer_text(&status), ')') : NULL;
	return name_end && !starts_with(name_end, ") R");
}
