// Usage: ping_pong TRIPS
//
// Two processes pass a byte to and fro, each under a stack of 22 frames. Prints the nanoseconds per scheduler event,
// after a warm-up. On one CPU a trip is exactly two switches and two wake-ups, since SCHED_BATCH keeps the woken
// process from preempting its waker.
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>

#include "clock.h"

enum {
	EVENTS_PER_TRIP = 4,
	// With read or write, play, main, two frames of the C library and _start.
	NESTED_CALLS = 16,
};

struct player {
	int in_fd, out_fd;
	bool serves;
};

static __attribute__((noinline)) void play(const struct player *player, long trips)
{
	char ball = 0;
	for (long i = 0; i < trips; i++) {
		if ((player->serves && write(player->out_fd, &ball, 1) != 1) || read(player->in_fd, &ball, 1) != 1 ||
		    (!player->serves && write(player->out_fd, &ball, 1) != 1))
			errx(1, "the other player left");
	}
}

static __attribute__((noinline)) void nest(int calls, const struct player *player, long trips)
{
	volatile char locals[64];
	locals[0] = 0;
	if (calls > 1)
		nest(calls - 1, player, trips);
	else
		play(player, trips);
	(void)locals[0];
}

int main(int argc, char **argv)
{
	long trips = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
	if (trips <= 0)
		errx(2, "usage: ping_pong TRIPS");
	int there[2], back[2];
	if (sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}) || pipe(there) || pipe(back))
		err(1, "preparing");
	pid_t child = fork();
	if (child < 0)
		err(1, "fork");
	close(child ? back[1] : there[1]);
	struct player player = child ? (struct player){back[0], there[1], true} : (struct player){there[0], back[1]};

	// One call for both, so that the warm-up has the same stacks.
	int64_t start_ns = 0;
	for (volatile int timed = 0; timed < 2; timed++) {
		start_ns = now_ns();
		nest(NESTED_CALLS, &player, timed ? trips : trips / 5);
	}
	if (child) {
		printf("%.1f\n", (double)(now_ns() - start_ns) / (double)(trips * EVENTS_PER_TRIP));
		waitpid(child, NULL, 0);
	}
	return 0;
}
