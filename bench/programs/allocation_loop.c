// Usage: allocation_loop COUNT CPU
//
// Replaces one of a thousand blocks again and again, with varying sizes, from eight stacks of over twenty frames.
// Prints the nanoseconds per allocation and free, after a warm-up.
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "clock.h"

enum {
	BLOCKS = 1024,
	LEAST_DEPTH = 16,
	DEPTHS = 8,
	BATCH = 100
};

static void *volatile blocks[BLOCKS];
static uint32_t seed = 1;

static __attribute__((noinline)) void replace_blocks(int depth)
{
	for (int i = 0; !depth && i < BATCH; i++) {
		seed = seed * 1664525 + 1013904223;
		free(blocks[seed >> 22]);
		blocks[seed >> 22] = malloc(16 + (seed >> 12) % 240);
	}
	if (depth)
		replace_blocks(depth - 1);
	__asm__ volatile(""); // keeps the frame
}

int main(int argc, char **argv)
{
	long batches = argc == 3 ? strtol(argv[1], NULL, 10) / BATCH : 0;
	if (batches <= 0)
		errx(2, "usage: allocation_loop COUNT CPU");
	// heaptrack does not follow exec, so taskset cannot do this.
	cpu_set_t cpus = {0};
	CPU_SET(strtol(argv[2], NULL, 10), &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "moving to CPU %s", argv[2]);
	int64_t start_ns = 0;
	for (long i = -batches / 10; i < batches; i++) {
		if (!i)
			start_ns = now_ns();
		replace_blocks(LEAST_DEPTH + (int)(labs(i) % DEPTHS));
	}
	printf("%.1f\n", (double)(now_ns() - start_ns) / (double)(batches * BATCH));
	return 0;
}
