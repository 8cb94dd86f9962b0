// A process to attach to. One thread sleeps for ever; the main one waits for orders, a byte each, and answers each.
//
// 'w' computes and sleeps 5 times, 'f' does the same in a child, and '0' or '1' computes on the first or second CPU.
#include <stdatomic.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

static atomic_int sleeper_tid;

FRAME static void sleep_for_ever(void)
{
	pause();
}

FRAME static void *sleeper(void *unused)
{
	prctl(PR_SET_NAME, "sleeper");
	sleeper_tid = gettid();
	sleep_for_ever();
	return unused;
}

FRAME static int await_order(void)
{
	return getchar();
}

FRAME static void serve(void)
{
	burn(100);
	for (int i = 0; i < 5; i++)
		nap(1000);
}

FRAME static int serve_in_child(void)
{
	int child = fork();
	if (child == 0) {
		serve();
		_exit(0);
	}
	REQUIRE(waitpid(child, NULL, 0) == child);
	return child;
}

int main(void)
{
	start_thread(sleeper, NULL);
	while (!sleeper_tid)
		usleep(500);
	await_blocked(sleeper_tid, SYS_pause);
	report(", \"sleeper\": %d", sleeper_tid);

	for (int order; (order = await_order()) != EOF;) {
		if (order == 'f') {
			report(", \"child\": %d", serve_in_child());
			continue;
		}
		if (order != 'w')
			pin(order - '0');
		serve();
		report(", \"order\": \"%c\"", order);
	}
	return 0;
}
