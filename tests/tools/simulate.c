// simulate EVENTS THREADS STACKS SAMPLE_ONE_IN [PROCESSES] > FILE.wtr writes a simulated scheduler's trace, with CPU
// samples. With PROCESSES, every table is filled, and about that many processes start along the way.
#include <stdio.h>

#include "support/simulation.h"

int main(int argc, char **argv)
{
	if (argc < 5 || argc > 6 || strtol(argv[2], NULL, 10) < 1) {
		fputs("usage: simulate EVENTS THREADS STACKS SAMPLE_ONE_IN [PROCESSES] > FILE\n", stderr);
		return 2;
	}
	struct simulation_options options = {.seed = 1,
	                                     .event_count = strtoull(argv[1], NULL, 10),
	                                     .cpu_count = 8,
	                                     .thread_count = strtoul(argv[2], NULL, 10),
	                                     .stack_count = strtoul(argv[3], NULL, 10),
	                                     .sample_one_in = strtoul(argv[4], NULL, 10),
	                                     .fills_all_tables = argc == 6};
	uint64_t process_count = argc == 6 ? strtoull(argv[5], NULL, 10) : 0;
	// A quarter of the chances go to exits, to new threads, and to CPUs that are idle or being sampled.
	options.change_one_in = process_count ? MAX(options.event_count * 3 / 4 / process_count, 1) : 0;
	SCOPED(vec) struct books books = {0};
	struct error err;
	if (simulation_write(&options, STDOUT_FILENO, &books, &err))
		return 0;
	fprintf(stderr, "simulate: %s\n", err.text);
	return 1;
}
