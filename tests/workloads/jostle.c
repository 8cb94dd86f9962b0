// Usage: jostle ROUNDS. Threads on one CPU repeat the same few calls while a real-time thread keeps preempting them.
//
// Each call alternates between two forms, whose beginning and end both show which it is. So does a row that is made of
// two calls' halves.
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "workload.h"

enum {
	WORKERS = 6,
	PAGE = 4096
};

static int rounds, working = WORKERS;

// The file's offset, the size and the page are all `form`.
static void call(int form, int file, const int *pipe_ends, char *pages)
{
	char bytes[2] = "";
	REQUIRE(pread(file, bytes, form, form) == form);
	REQUIRE(writev(pipe_ends[1], &(struct iovec){bytes, form}, 1) == form);
	REQUIRE(readv(pipe_ends[0], &(struct iovec){bytes, form}, 1) == form);
	char *place = pages + (size_t)form * PAGE;
	REQUIRE(mmap(place, (size_t)form * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == place);
}

static FRAME void call_1(int file, const int *pipe_ends, char *pages)
{
	call(1, file, pipe_ends, pages);
}

static FRAME void call_2(int file, const int *pipe_ends, char *pages)
{
	call(2, file, pipe_ends, pages);
}

static void *work(void *unused)
{
	int file = open("/proc/self/exe", O_RDONLY), pipes[2][2];
	REQUIRE(!pipe(pipes[0]) && !pipe(pipes[1]));
	char *space = mmap(NULL, 32 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *pages = space + (-(uintptr_t)space & (16 * PAGE - 1));
	for (int i = 0; i < rounds; i++) {
		call_1(file, pipes[0], pages);
		call_2(file, pipes[1], pages);
	}
	__atomic_fetch_sub(&working, 1, __ATOMIC_SEQ_CST);
	return unused;
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	rounds = atoi(argv[1]);
	pin(0);
	pthread_t workers[WORKERS];
	for (int i = 0; i < WORKERS; i++)
		workers[i] = start_thread(work, NULL);
	// A container may refuse this. Waking often then preempts them too, though less surely.
	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1});
	while (__atomic_load_n(&working, __ATOMIC_SEQ_CST))
		usleep(1000);
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
	report(",\"calls\":%d", WORKERS * rounds * 2);
	return 0;
}
