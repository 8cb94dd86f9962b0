// `wakers CASE`: waits whose cause is known. Each case is a function that main calls.
#include <netinet/in.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "workload.h"

enum {
	ROUNDS = 20
};

static int ends[2];
static int other_tid;
static atomic_int received;
static atomic_bool finished;

FRAME static void f(void)
{
	sleep(1);
}

FRAME static void g(void)
{
	f();
}

FRAME static void receive(void)
{
	char byte;
	REQUIRE(read(ends[0], &byte, 1) == 1);
	received++;
}

FRAME static void deliver(void)
{
	REQUIRE(write(ends[1], "x", 1) == 1);
}

FRAME static void *sender(void *unused)
{
	other_tid = gettid();
	for (int i = 0; i < ROUNDS; i++) {
		while (received < i)
			usleep(500);
		await_blocked(getpid(), SYS_read);
		deliver();
	}
	return unused;
}

FRAME static void exchange(void)
{
	pthread_t thread = start_thread(sender, NULL);
	for (int i = 0; i < ROUNDS; i++)
		receive();
	pthread_join(thread, NULL);
	report(", \"sender\": %d", other_tid);
}

FRAME static void by_thread(void)
{
	REQUIRE(pipe(ends) == 0);
	exchange();
}

// A loopback datagram is delivered by a soft interrupt that runs on top of the sender.
FRAME static void by_softirq(void)
{
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	socklen_t size = sizeof(address);
	ends[0] = socket(AF_INET, SOCK_DGRAM, 0);
	ends[1] = socket(AF_INET, SOCK_DGRAM, 0);
	REQUIRE(bind(ends[0], (struct sockaddr *)&address, size) == 0);
	REQUIRE(getsockname(ends[0], (struct sockaddr *)&address, &size) == 0);
	REQUIRE(connect(ends[1], (struct sockaddr *)&address, size) == 0);
	exchange();
}

FRAME static void *bystander(void *unused)
{
	while (!finished)
		burn(1);
	return unused;
}

// The timer's interrupt lands on another thread, which shares the CPU.
FRAME static void by_timer(void)
{
	pin(0);
	pthread_t thread = start_thread(bystander, NULL);
	for (int i = 0; i < ROUNDS; i++)
		nap(2000);
	finished = 1;
	pthread_join(thread, NULL);
	report(", \"naps\": %d", ROUNDS);
}

// 100 sleeps of 10 ms, each on another CPU than the last.
FRAME static void hop(void)
{
	int64_t elapsed_ns = 0;
	int cpus[2];
	for (int i = 0; i < 100; i++) {
		cpus[i % 2] = pin(i % 2);
		elapsed_ns -= clock_ns(CLOCK_BOOTTIME);
		nap(10000);
		elapsed_ns += clock_ns(CLOCK_BOOTTIME);
	}
	report(", \"elapsed_ns\": %ld, \"cpus\": [%d, %d]", elapsed_ns, cpus[0], cpus[1]);
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	if (!strcmp(argv[1], "thread")) {
		by_thread();
	} else if (!strcmp(argv[1], "softirq")) {
		by_softirq();
	} else if (!strcmp(argv[1], "timer")) {
		by_timer();
	} else if (!strcmp(argv[1], "hop")) {
		hop();
	} else {
		g();
		report(", \"seconds\": 1");
	}
	return 0;
}
