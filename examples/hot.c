// Three functions that share about two seconds of CPU time: high_cpu 70%, medium_cpu 25% and low_cpu 5%.
//
//     sudo wholetrace record --only -o hot.wtr -- build/examples/hot
//     wholetrace report hot.wtr cpu
#include <stdint.h>
#include <stdio.h>
#include <time.h>

// Called in turn, so that the shares hold on a machine whose speed varies. The steps differ only in number.
#define WORKER(name, steps) \
	__attribute__((noinline)) static uint64_t name(uint64_t state, int scale) \
	{ \
		for (int i = 0; i < (steps) / 100 * scale; i++) \
			state = (state ^ state >> 29) * 0x9e3779b97f4a7c15 + 1; \
		return state; \
	}

WORKER(high_cpu, 700000)
WORKER(medium_cpu, 250000)
WORKER(low_cpu, 50000)

int main(void)
{
	uint64_t state = 1;
	while (clock() < 2 * CLOCKS_PER_SEC) {
		// Rounds of one length could keep step with the sampling timer.
		int scale = 50 + (int)(state >> 32 & 0xffff) % 100;
		state = low_cpu(medium_cpu(high_cpu(state, scale), scale), scale);
	}
	printf("hot: done (%02x)\n", (unsigned)state & 0xff);
	return 0;
}
