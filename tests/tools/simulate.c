// simulate EVENTS THREADS STACKS SAMPLE_ONE_IN > FILE.wtr writes a simulated scheduler's trace, with CPU samples.
#include <stdio.h>

#include "support/simulation.h"

int main(int argc, char **argv)
{
	if (argc != 5 || strtol(argv[2], NULL, 10) < 1) {
		fputs("usage: simulate EVENTS THREADS STACKS SAMPLE_ONE_IN > FILE\n", stderr);
		return 2;
	}
	struct simulation_options options = {.seed = 1,
	                                     .event_count = strtoull(argv[1], NULL, 10),
	                                     .cpu_count = 8,
	                                     .thread_count = strtoul(argv[2], NULL, 10),
	                                     .stack_count = strtoul(argv[3], NULL, 10),
	                                     .sample_one_in = strtoul(argv[4], NULL, 10)};
	SCOPED(vec) struct books books = {0};
	struct error err;
	if (simulation_write(&options, STDOUT_FILENO, &books, &err))
		return 0;
	fprintf(stderr, "simulate: %s\n", err.text);
	return 1;
}
