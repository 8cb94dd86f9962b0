// Usage: crowd KIND COUNT FOLDER
//
// Makes very many of one thing, with as little work for each as will do, and sleeps much of the time. FOLDER is for
// scratch files. The kinds are listed in main.
#include <err.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wholetrace.h>

#define NOINLINE __attribute__((noinline, noclone, no_icf))

static long must(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

static void rest_every(long done, long period)
{
	if (done % period == 0)
		usleep(2000);
}

static void *wait_for_end(void *pipe_ends)
{
	free(malloc(100));
	WT_EVENT("crowd", "thread", "tid", gettid());
	must(read(*(int *)pipe_ends, &(char){0}, 1), "read");
	usleep(1000 + gettid() % 1000 * 1000);
	return NULL;
}

// All are alive at once.
static void make_threads(long count)
{
	int ends[2];
	must(pipe(ends), "pipe");
	pthread_t *threads = calloc(count, sizeof(*threads));
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 64 << 10);
	for (long i = 0; i < count; rest_every(++i, 10))
		if (pthread_create(&threads[i], &small, wait_for_end, ends))
			errx(1, "cannot start thread %ld", i);
	for (long i = 0; i < count; rest_every(++i, 10))
		must(write(ends[1], "", 1), "write");
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
}

static NOINLINE void run_child(bool runs_program)
{
	pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
	if (!child && runs_program)
		execl("/bin/true", "true", NULL);
	if (!child)
		_exit(0);
	must(waitpid((pid_t)must(child, "vfork"), NULL, 0), "waitpid");
}

// One at a time.
static void make_processes(long count)
{
	for (long i = 0; i < count; rest_every(++i, 20))
		run_child(i % 10 == 0);
}

static void descend(long path);

#define DEFINE_TURN(digit) \
	static NOINLINE void turn_##digit(long path) \
	{ \
		descend(path); \
		__asm__ volatile(""); \
	}
DEFINE_TURN(0)
DEFINE_TURN(1)
DEFINE_TURN(2)
DEFINE_TURN(3)

// The callers spell the number.
static NOINLINE void descend(long path)
{
	static void (*const turns[])(long) = {turn_0, turn_1, turn_2, turn_3};
	if (path)
		turns[path % 4](path / 4);
	else
		usleep(30);
	__asm__ volatile("");
}

// Sleeps once in each.
static void make_stacks(long count)
{
	prctl(PR_SET_TIMERSLACK, 1);
	for (long i = 0; i < count; i++)
		descend(i);
}

static void make_events(long count)
{
	for (long i = 0; i < count; rest_every(++i, 10000))
		WT_EVENT("crowd", "step", "step", i, "size", i * 7919 & 0xfff);
}

// It has no name by the time that the program ends.
static int create_file(long number, char name[static 32])
{
	snprintf(name, 32, "crowd-%ld", number);
	return (int)must(open(name, O_RDWR | O_CREAT | O_TRUNC, 0700), name);
}

// All are open at once.
static void make_files(long count)
{
	char name[32];
	for (long i = 0; i < count; rest_every(++i, 50)) {
		must(write(create_file(i, name), name, 1), name);
		unlink(name);
	}
}

// Connections to itself, all open at once.
static void make_sockets(long count)
{
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	int listener = (int)must(socket(AF_INET, SOCK_STREAM, 0), "socket");
	must(bind(listener, (void *)&address, sizeof(address)), "bind");
	must(getsockname(listener, (void *)&address, &(socklen_t){sizeof(address)}), "getsockname");
	must(listen(listener, 1), "listen");
	for (long i = 0; i < count; rest_every(++i, 20)) {
		int client = (int)must(socket(AF_INET, SOCK_STREAM, 0), "socket");
		// Or its port would stay taken for a minute.
		setsockopt(client, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
		must(connect(client, (void *)&address, sizeof(address)), "connect");
		must(write(client, "", 1), "write");
		must(read((int)must(accept(listener, NULL, NULL), "accept"), &(char){0}, 1), "read");
	}
}

// Each is another file, with a program in it.
static void make_libraries(long count)
{
	int program = (int)must(open("/bin/true", O_RDONLY), "/bin/true");
	char name[32];
	for (long i = 0; i < count; rest_every(++i, 5)) {
		int copy = create_file(i, name);
		long size = must(sendfile(copy, program, &(off_t){0}, 1 << 20), name);
		must((long)mmap(NULL, size, PROT_READ | PROT_EXEC, MAP_PRIVATE, copy, 0), "mmap");
		close(copy);
		unlink(name);
	}
	// The recorder reaches a deleted file through the process.
	usleep(500000);
}

// Pages for generated code, no two of them adjacent.
static void make_mappings(long count)
{
	for (long i = 0; i < count; rest_every(++i, 100)) {
		char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		must((long)pages, "mmap");
		must(mprotect(pages, 4096, PROT_READ | PROT_EXEC), "mprotect");
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*make)(long count);
	} kinds[] = {{"threads", make_threads},     {"processes", make_processes}, {"stacks", make_stacks},
	             {"events", make_events},       {"files", make_files},         {"sockets", make_sockets},
	             {"libraries", make_libraries}, {"mappings", make_mappings}};
	struct rlimit files;
	getrlimit(RLIMIT_NOFILE, &files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
	for (size_t i = 0; argc == 4 && i < sizeof(kinds) / sizeof(*kinds); i++) {
		if (strcmp(argv[1], kinds[i].name) != 0)
			continue;
		must(chdir(argv[3]), argv[3]);
		kinds[i].make(strtol(argv[2], NULL, 10));
		return 0;
	}
	errx(2, "usage: crowd KIND COUNT FOLDER");
}
