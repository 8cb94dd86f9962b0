// `messages CASE`: pipes, unix sockets and signals between known processes. It makes files in the current folder.
#include <fcntl.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

static char bytes[1000];

// Runs a statement in a new process, and gives its pid.
#define IN_CHILD(...) \
	({ \
		pid_t child_ = fork(); \
		if (!child_) { \
			__VA_ARGS__; \
			_exit(0); \
		} \
		child_; \
	})

static pid_t finished(pid_t child)
{
	int status;
	REQUIRE(waitpid(child, &status, 0) == child && !status);
	return child;
}

FRAME static void give(int fd, int size)
{
	REQUIRE(write(fd, bytes, size) == size);
}

FRAME static void take(int fd, int size)
{
	REQUIRE(read(fd, bytes, size) == size);
}

// Two children write in turn, and are gone before anything is read. Nobody reads the last message.
static void share(int in, int out)
{
	pid_t first = finished(IN_CHILD(give(out, 10))), second = finished(IN_CHILD(give(out, 20)));
	take(in, 4);
	take(in, 6);
	take(in, 20);
	give(out, 30);
	report(", \"first\": %d, \"second\": %d", first, second);
}

static void anonymous_pipe(void)
{
	int ends[2];
	REQUIRE(!pipe(ends));
	share(ends[0], ends[1]);
}

static void named_pipe(void)
{
	REQUIRE(!mkfifo("fifo", 0600));
	int fd = open("fifo", O_RDWR);
	share(fd, fd);
}

static void socket_pair(void)
{
	int ends[2];
	REQUIRE(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	share(ends[0], ends[1]);
}

// Sends the descriptor, or receives one if it is -1.
static int pass(int channel, int fd)
{
	_Alignas(struct cmsghdr) char room[CMSG_SPACE(sizeof(int))] = {0};
	struct msghdr header = {NULL, 0, &(struct iovec){bytes, 1}, 1, room, sizeof(room), 0};
	struct cmsghdr *control = (struct cmsghdr *)room;
	*control = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
	memcpy(CMSG_DATA(control), &fd, sizeof(fd));
	REQUIRE((fd < 0 ? recvmsg(channel, &header, 0) : sendmsg(channel, &header, 0)) == 1);
	memcpy(&fd, CMSG_DATA(control), sizeof(fd));
	return fd;
}

// The client has gone before it is accepted, and a worker is handed the connection.
static void handed_over(void)
{
	struct sockaddr_un name = {AF_UNIX, "stream.sock"};
	int listener = socket(AF_UNIX, SOCK_STREAM, 0), ends[2];
	REQUIRE(!bind(listener, &name, sizeof(name)) && !listen(listener, 1));
	REQUIRE(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends));
	pid_t worker = IN_CHILD(take(pass(ends[0], -1), 40));
	pid_t client = finished(IN_CHILD(int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	                                 REQUIRE(!connect(fd, &name, sizeof(name))); give(fd, 40)));
	pass(ends[1], accept(listener, NULL, NULL));
	report(", \"client\": %d, \"worker\": %d", client, finished(worker));
}

static void datagrams(void)
{
	struct sockaddr_un name = {AF_UNIX, "\0messages"};
	socklen_t name_bytes = offsetof(struct sockaddr_un, sun_path) + sizeof("messages");
	int receiver = socket(AF_UNIX, SOCK_DGRAM, 0), sender = socket(AF_UNIX, SOCK_DGRAM, 0);
	REQUIRE(!bind(receiver, &name, name_bytes));
	pid_t first = finished(IN_CHILD(REQUIRE(sendto(sender, bytes, 50, 0, &name, name_bytes) == 50)));
	pid_t second = finished(IN_CHILD(REQUIRE(!connect(sender, &name, name_bytes)); give(sender, 60)));
	take(receiver, 5); // and the rest of that message is dropped
	take(receiver, 60);
	report(", \"first\": %d, \"second\": %d", first, second);
}

static void ignore(int number)
{
	(void)number;
}

FRAME static void notify(pid_t pid, int number)
{
	REQUIRE(!kill(pid, number));
}

static void signals(void)
{
	sigset_t none, awaited;
	sigemptyset(&none);
	sigemptyset(&awaited);
	sigaddset(&awaited, SIGALRM);
	sigaddset(&awaited, SIGUSR1);
	REQUIRE(signal(SIGALRM, ignore) != SIG_ERR && signal(SIGUSR1, ignore) != SIG_ERR);
	REQUIRE(!sigprocmask(SIG_BLOCK, &awaited, NULL));
	pid_t sender = finished(IN_CHILD(notify(getppid(), SIGUSR1)));
	sigsuspend(&none);
	REQUIRE(!setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 1000}, NULL));
	sigsuspend(&none);
	pid_t victim = IN_CHILD(pause());
	notify(victim, SIGTERM);
	REQUIRE(waitpid(victim, NULL, 0) == victim);
	report(", \"sender\": %d, \"victim\": %d", sender, victim);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {{"pipe", anonymous_pipe}, {"fifo", named_pipe},     {"pair", socket_pair},
	             {"handed", handed_over},  {"datagrams", datagrams}, {"signals", signals}};
	for (size_t i = 0; argc == 2 && i < sizeof(cases) / sizeof(*cases); i++)
		if (!strcmp(argv[1], cases[i].name))
			cases[i].run();
	return 0;
}
