// Plants the trouble that its argument names, or with `healthy` keeps two kinds of idle pool and does a little work.
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "workload.h"

enum {
	WORKERS = 3,
	JOBS = 12
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER, turn = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_jobs = PTHREAD_COND_INITIALIZER;
static int jobs;
static atomic_bool is_held, is_over;

static void *take_jobs(void *takes_turns)
{
	for (;;) {
		// Such a pool's idle workers queue on a lock, while its holder waits for work.
		if (takes_turns)
			pthread_mutex_lock(&turn);
		pthread_mutex_lock(&lock);
		while (!jobs && !is_over)
			pthread_cond_wait(&has_jobs, &lock);
		int job = jobs ? jobs-- : 0;
		pthread_mutex_unlock(&lock);
		if (takes_turns)
			pthread_mutex_unlock(&turn);
		if (!job)
			return NULL;
		burn(1);
	}
}

static void be_healthy(void)
{
	pthread_t workers[2 * WORKERS];
	for (int i = 0; i < 2 * WORKERS; i++)
		workers[i] = start_thread(take_jobs, i % 2 ? &turn : NULL);
	for (int i = 0; i <= JOBS; i++) {
		nap(80000);
		pthread_mutex_lock(&lock);
		jobs += 2;
		is_over = i == JOBS;
		pthread_mutex_unlock(&lock);
		pthread_cond_broadcast(&has_jobs);
	}
	for (int i = 0; i < 2 * WORKERS; i++)
		pthread_join(workers[i], NULL);
}

FRAME static void *hold_lock(void *is_lowly)
{
	pthread_mutex_lock(&lock);
	is_held = 1;
	await_blocked(getpid(), SYS_futex);
	if (is_lowly) {
		pin(0);
		REQUIRE(!setpriority(PRIO_PROCESS, gettid(), 10));
		burn(30);
	} else {
		nap(300000);
	}
	pthread_mutex_unlock(&lock);
	return NULL;
}

FRAME static void want_lock(void *holder_is_lowly)
{
	pthread_t holder = start_thread(hold_lock, holder_is_lowly);
	while (!is_held)
		nap(1000);
	pthread_mutex_lock(&lock);
	pthread_join(holder, NULL);
}

static void *spin(void *unused)
{
	pin(0);
	while (!is_over)
		burn(1);
	return unused;
}

static void grow(void)
{
	for (int i = 0; i < 64; i++) {
		void *volatile leaked = malloc(1 << 20);
		memset(leaked, 1, 1 << 20);
		nap(40000);
	}
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	if (!strcmp(argv[1], "healthy")) {
		be_healthy();
	} else if (!strcmp(argv[1], "lock")) {
		want_lock(NULL);
	} else if (!strcmp(argv[1], "inversion")) {
		start_thread(spin, NULL);
		want_lock(&lock);
	} else if (!strcmp(argv[1], "queue")) {
		for (int i = 0; i < WORKERS; i++)
			start_thread(spin, NULL);
		nap(500000);
	} else {
		grow();
	}
	report("%s", "");
	return 0;
}
