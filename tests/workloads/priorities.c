// Changes its priority in known steps, inherits one through a lock, and then moves between two CPUs HOPS times.
#include <sched.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "workload.h"

enum {
	HOPS = 10,
	OWN_LEVEL = 5,
	DONOR_LEVEL = 20
};

static pthread_mutex_t lock;
static atomic_int donor_tid;

static void set_policy(int policy, int level)
{
	REQUIRE(!sched_setscheduler(0, policy, &(struct sched_param){level}));
}

FRAME static void at_nice_7(void)
{
	REQUIRE(!setpriority(PRIO_PROCESS, 0, 7));
	nap(1000);
}

FRAME static void in_real_time(void)
{
	set_policy(SCHED_FIFO, OWN_LEVEL);
	nap(1000);
}

static void *donate(void *unused)
{
	set_policy(SCHED_FIFO, DONOR_LEVEL);
	donor_tid = gettid();
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
	return unused;
}

static void inherit(void)
{
	pthread_mutexattr_t attributes;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&lock, &attributes);
	pthread_mutex_lock(&lock);
	pthread_t donor = start_thread(donate, NULL);
	while (!donor_tid)
		nap(1000);
	await_blocked(donor_tid, SYS_futex);
	pthread_mutex_unlock(&lock);
	pthread_join(donor, NULL);
}

int main(void)
{
	int first_cpu = pin(0), other_cpu = first_cpu;
	nap(1000);
	at_nice_7();
	set_policy(SCHED_BATCH, 0);
	nap(1000);
	in_real_time();
	inherit();
	for (int i = 0; i < HOPS; i += 2) {
		other_cpu = pin(1);
		pin(0);
	}
	report(", \"donor\": %d, \"cpus\": [%d, %d]", donor_tid, first_cpu, other_cpu);
	return 0;
}
