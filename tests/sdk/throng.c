// More threads than a channel has chunks, all alive at once. Each writes events, waits for the rest, and writes more.
#include <stdlib.h>
#include <unistd.h>
#include <wholetrace.h>

#include "workload.h"

enum {
	THREADS = 4500,
	EACH = 6
};

static pthread_barrier_t all_have_written;

static void *count_up(void *unused)
{
	for (int i = 0; i < EACH; i++) {
		if (i == EACH / 2)
			pthread_barrier_wait(&all_have_written);
		WT_EVENT("test", "count", "i", i, "writer", gettid());
	}
	return unused;
}

int main(void)
{
	static pthread_t all[THREADS];
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 64 << 10);
	pthread_barrier_init(&all_have_written, NULL, THREADS);
	for (int i = 0; i < THREADS; i++)
		REQUIRE(!pthread_create(&all[i], &small, count_up, NULL));
	for (int i = 0; i < THREADS; i++)
		pthread_join(all[i], NULL);
	report(", \"threads\": %d, \"each\": %d", THREADS, EACH);
	return 0;
}
