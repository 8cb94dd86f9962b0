// delays KIND [ARGUMENT]: the main thread is held up by one planted cause, beside some computing of its own. It reports
// when that began and ended, and how much of it the cause took.
//
//   fsync FILE    another thread holds a lock across writing the file
//   chain         it asks a process, which asks a third, which sleeps
//   starve        other processes compute on its CPU
//   quota FOLDER  it joins that control group, which has a quota
//   faults FILE   it touches pages of the file that are not in memory
//   server        it asks a slow server over loopback TCP
//   sleep
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "sockets.h"

enum {
	ROUNDS = 5,
	SLEEP_US = 30000,
	OWN_MS = 4,
	PAGE = 4096
};

static int64_t start_ns, end_ns, planted_ns, queued_before_ns, queued_ns, cpu_ns;

static int64_t now_ns(void)
{
	return clock_ns(CLOCK_BOOTTIME);
}

// The kernel's own count of the time that this thread has been ready.
static int64_t time_queued_ns(void)
{
	long long ran, queued;
	FILE *file = fopen("/proc/thread-self/schedstat", "r");
	REQUIRE(file && fscanf(file, "%lld %lld", &ran, &queued) == 2);
	fclose(file);
	return queued;
}

static void begin(void)
{
	queued_before_ns = time_queued_ns();
	start_ns = now_ns();
	cpu_ns = -clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

static void end(void)
{
	cpu_ns += clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	end_ns = now_ns();
	queued_ns = time_queued_ns() - queued_before_ns;
}

// The clock, less the time in which this thread ran or was ready.
static int64_t time_asleep_ns(void)
{
	for (;;) {
		int64_t queued = time_queued_ns(), rest_ns = now_ns() - clock_ns(CLOCK_THREAD_CPUTIME_ID);
		if (queued == time_queued_ns())
			return rest_ns - queued;
	}
}

FRAME static int64_t take_time(void)
{
	int64_t before_ns = time_asleep_ns();
	nap(SLEEP_US);
	return time_asleep_ns() - before_ns;
}

static void plant_sleep(void)
{
	begin();
	for (int round = 0; round < ROUNDS; round++) {
		burn(OWN_MS);
		planted_ns += take_time();
	}
	end();
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t wanted, held;
static int main_tid;

FRAME static void save(int fd)
{
	static char data[1 << 20] = {1};
	pthread_mutex_lock(&lock);
	sem_post(&held);
	await_blocked(main_tid, SYS_futex);
	int64_t before_ns = time_asleep_ns(), asleep_ns;
	do
		REQUIRE(pwrite(fd, data, sizeof(data), 0) == sizeof(data) && !fsync(fd));
	while ((asleep_ns = time_asleep_ns() - before_ns) < SLEEP_US * 1000);
	planted_ns += asleep_ns;
	pthread_mutex_unlock(&lock);
}

static void *saver(void *path)
{
	prctl(PR_SET_NAME, "saver");
	int fd = open(path, O_WRONLY | O_CREAT, 0600);
	for (int round = 0; round < ROUNDS; round++) {
		sem_wait(&wanted);
		save(fd);
	}
	return NULL;
}

FRAME static void draw(void)
{
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
}

static void plant_fsync(char *path)
{
	main_tid = gettid();
	pthread_t thread = start_thread(saver, path);
	begin();
	for (int round = 0; round < ROUNDS; round++) {
		burn(1);
		sem_post(&wanted);
		sem_wait(&held);
		draw();
	}
	end();
	pthread_join(thread, NULL);
}

// The answer is how long the cause took.
FRAME static int64_t ask(int fd)
{
	int64_t answer;
	REQUIRE(write(fd, "?", 1) == 1 && recv(fd, &answer, sizeof(answer), MSG_WAITALL) == sizeof(answer));
	return answer;
}

// It passes each question on to `next`, unless that is -1.
FRAME static void serve(const char *name, int fd, int next)
{
	prctl(PR_SET_NAME, name);
	char question;
	for (int round = 0; round < ROUNDS && read(fd, &question, 1) == 1; round++) {
		int64_t answer = next < 0 ? take_time() : ask(next);
		REQUIRE(write(fd, &answer, sizeof(answer)) == sizeof(answer));
	}
	// A child that has ended would be followed for its whole life.
	REQUIRE(read(fd, &question, 1) == 1 && (next < 0 || write(next, "!", 1) == 1));
	_exit(0);
}

static void question_server(int fd)
{
	begin();
	for (int round = 0; round < ROUNDS; round++) {
		burn(OWN_MS);
		planted_ns += ask(fd);
	}
	end();
	REQUIRE(write(fd, "!", 1) == 1);
}

static void plant_chain(void)
{
	int near[2], far[2];
	REQUIRE(!socketpair(AF_UNIX, SOCK_STREAM, 0, near) && !socketpair(AF_UNIX, SOCK_STREAM, 0, far));
	if (!fork())
		serve("back", far[1], -1);
	if (!fork())
		serve("middle", near[1], far[0]);
	question_server(near[0]);
}

static void plant_server(void)
{
	int listener = bound_socket(AF_INET, SOCK_STREAM, 0);
	struct address address = loopback(AF_INET, 0);
	REQUIRE(!getsockname(listener, &address.any, &address.bytes));
	if (!fork())
		serve("server", accept(listener, NULL, NULL), -1);
	question_server(connected_socket(AF_INET, SOCK_STREAM, ntohs(address.four.sin_port)));
}

static void plant_starvation(void)
{
	pid_t hogs[3];
	pin(0);
	for (size_t i = 0; i < sizeof(hogs) / sizeof(*hogs); i++) {
		if (!(hogs[i] = fork())) {
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			prctl(PR_SET_NAME, "hog");
			burn(60000);
			_exit(0);
		}
	}
	begin();
	burn(50);
	end();
	planted_ns = queued_ns;
	for (size_t i = 0; i < sizeof(hogs) / sizeof(*hogs); i++)
		kill(hogs[i], SIGKILL);
}

// The group's own count, in either hierarchy.
static int64_t time_throttled_ns(void)
{
	char name[64];
	long long value, found = -1;
	FILE *file = fopen("cpu.stat", "r");
	while (file && fscanf(file, "%63s %lld", name, &value) == 2)
		found = !strcmp(name, "throttled_usec")   ? value * 1000
		        : !strcmp(name, "throttled_time") ? value
		                                          : found;
	REQUIRE(found >= 0);
	fclose(file);
	return found;
}

static void plant_quota(const char *folder)
{
	pin(0);
	REQUIRE(!chdir(folder) && write(open("cgroup.procs", O_WRONLY), "0", 1) == 1);
	int64_t before_ns = time_throttled_ns();
	begin();
	burn(40);
	planted_ns = time_throttled_ns() - before_ns;
	end();
	// The kernel adds up every CPU's throttled time, also that of the CPU which this thread has left.
	if (planted_ns > end_ns - start_ns - cpu_ns)
		planted_ns = end_ns - start_ns - cpu_ns;
}

FRAME static void touch(const volatile char *page)
{
	(void)*page;
}

static void plant_faults(const char *path)
{
	static char data[256 * PAGE] = {1};
	int fd = open(path, O_RDWR | O_CREAT, 0600);
	REQUIRE(write(fd, data, sizeof(data)) == sizeof(data) && !fsync(fd));
	begin();
	while (planted_ns < ROUNDS * SLEEP_US * 1000) {
		REQUIRE(!posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED) && now_ns() - start_ns < 100000000000);
		char *pages = mmap(NULL, sizeof(data), PROT_READ, MAP_SHARED, fd, 0);
		REQUIRE(pages != MAP_FAILED && !madvise(pages, sizeof(data), MADV_RANDOM));
		int64_t before_ns = time_asleep_ns();
		for (size_t offset = 0; offset < sizeof(data); offset += PAGE)
			touch(pages + offset);
		planted_ns += time_asleep_ns() - before_ns;
		munmap(pages, sizeof(data));
	}
	end();
}

int main(int count, char **arguments)
{
	REQUIRE(count > 1);
	const char *kind = arguments[1];
	if (!strcmp(kind, "fsync"))
		plant_fsync(arguments[2]);
	else if (!strcmp(kind, "chain"))
		plant_chain();
	else if (!strcmp(kind, "starve"))
		plant_starvation();
	else if (!strcmp(kind, "quota"))
		plant_quota(arguments[2]);
	else if (!strcmp(kind, "faults"))
		plant_faults(arguments[2]);
	else if (!strcmp(kind, "server"))
		plant_server();
	else
		plant_sleep();
	while (wait(NULL) > 0)
		continue;
	report(", \"start_ns\": %lld, \"end_ns\": %lld, \"planted_ns\": %lld, \"queued_ns\": %lld, \"cpu_ns\": %lld",
	       (long long)start_ns, (long long)end_ns, (long long)planted_ns, (long long)queued_ns, (long long)cpu_ns);
	return 0;
}
