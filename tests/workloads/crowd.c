// 200 threads that pass tokens round a ring. Each byte of input sets them off; the answer comes when all sleep again.
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "workload.h"

enum {
	THREADS = 200,
	TOKENS = 8,
	PASSES = 2000
};

static sem_t turns[THREADS];
static sem_t spent;
static atomic_int tids[THREADS];
static atomic_int passes_left;

static void *pass_tokens(void *argument)
{
	size_t index = (sem_t *)argument - turns;
	tids[index] = gettid();
	while (sem_wait(&turns[index]) == 0)
		sem_post(passes_left-- > 0 ? &turns[(index + 1) % THREADS] : &spent);
	return NULL;
}

static void await_calm(void)
{
	for (int i = 0; i < THREADS; i++) {
		while (!tids[i])
			usleep(500);
		await_blocked(tids[i], SYS_futex);
	}
	report(", \"threads\": %d", THREADS);
}

int main(void)
{
	for (int i = 0; i < THREADS; i++) {
		sem_init(&turns[i], 0, 0);
		start_thread(pass_tokens, &turns[i]);
	}
	sem_init(&spent, 0, 0);
	for (await_calm(); getchar() != EOF; await_calm()) {
		passes_left = TOKENS * PASSES;
		for (int i = 0; i < TOKENS; i++)
			sem_post(&turns[i * THREADS / TOKENS]);
		for (int i = 0; i < TOKENS; i++)
			sem_wait(&spent);
	}
	return 0;
}
