// Makes known hits of tracepoints: "tracepoints COUNT" sends itself that many signals, and does a few things once.
#include <arpa/inet.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "workload.h"

FRAME static void signal_self(void)
{
	REQUIRE(!kill(getpid(), SIGWINCH));
}

FRAME static void seek_nothing(void)
{
	REQUIRE(lseek(-7, 123456789012, SEEK_CUR) < 0);
}

static int listen_once(void)
{
	struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	REQUIRE(!bind(fd, (void *)&address, sizeof(address)) && !listen(fd, 1));
	REQUIRE(!getsockname(fd, (void *)&address, &(socklen_t){sizeof(address)}) && !close(fd));
	return ntohs(address.sin_port);
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	for (int left = atoi(argv[1]); left; left--) {
		signal_self();
		// The recorder gets the time to learn the stack.
		if (left == 100)
			nap(120000);
	}
	seek_nothing();
	int port = listen_once();
	REQUIRE(!prctl(PR_SET_NAME, "a\"\\\n\xff"));
	report(", \"port\": %d", port);
	return 0;
}
