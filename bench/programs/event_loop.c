// Usage: event_loop COUNT
//
// Writes an event with two fields again and again, through wholetrace.h or, with -DWITH_LTTNG, through LTTng-UST.
// Prints the nanoseconds per event, after a warm-up of a tenth as many.
#include <err.h>
#include <stdio.h>

#include "clock.h"

#ifdef WITH_LTTNG
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "lttng_events.h"
#define WRITE(number, size) lttng_ust_tracepoint(bench, step, number, size)
#else
#include <wholetrace.h>
#define WRITE(number, size) WT_EVENT("bench", "step", "step", number, "size", size)
#endif

static __attribute__((noinline)) void write_events(long count)
{
	for (long i = 0; i < count; i++)
		WRITE(i, (int)(i * 7919 & 0xfff));
}

int main(int argc, char **argv)
{
	long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
	if (count <= 0)
		errx(2, "usage: event_loop COUNT");
	write_events(count / 10);
	int64_t start_ns = now_ns();
	write_events(count);
	printf("%.2f\n", (double)(now_ns() - start_ns) / (double)count);
	return 0;
}
