// The command of the sample trace: it does what only a traced program can show, and then waits for the end of its input
// while record.sh runs the other workloads.
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/sdt.h>

#include "../../sdk/wholetrace.h"
#include "../workloads/workload.h"

enum {
	FRAMES = 3,
	LEAKED_BYTES = 1000,
	BORROWED_BYTES = 64
};

static volatile int level = 42;
static void *volatile latest;

FRAME static void leak(void)
{
	latest = malloc(LEAKED_BYTES);
}

FRAME static void borrow(void)
{
	latest = malloc(BORROWED_BYTES);
	free(latest);
}

FRAME static void step(int number)
{
	WT_SPAN("sample", "step", "number", number);
	WT_EVENT(WT_PROVIDER("sample", WT_INFO | WT_STACK, 0), "hello", "text", "grüße", "ratio", 0.5, "odd",
	         number % 2 == 1);
	WT_COUNTER("sample", "steps", number + 1);
	DTRACE_PROBE1(sample, tick, number);
	leak();
	borrow();
	nap(1000);
}

static void *rename_self(void *unused)
{
	REQUIRE(!prctl(PR_SET_NAME, "helper"));
	return unused;
}

int main(void)
{
	for (int number = 0; number < FRAMES; number++) {
		WT_FRAME("sample", "frame");
		step(number);
	}
	WT_FRAME("sample", "frame");
	pthread_join(start_thread(rename_self, NULL), NULL);
	report(", \"level\": %d", level);
	getchar();
	REQUIRE(!prctl(PR_SET_NAME, "finished"));
	return 0;
}
