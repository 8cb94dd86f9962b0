// `loopback_flood MESSAGES`: two threads, on two CPUs if there are two, send small TCP messages to each other.
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

#include "workload.h"

enum {
	BURST = 16
};

static long messages;

FRAME static void flood(int fd)
{
	char bytes[BURST] = {0};
	REQUIRE(!setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)));
	for (long sent = 0; sent < messages; sent += BURST) {
		for (int i = 0; i < BURST; i++)
			REQUIRE(write(fd, bytes, 1) == 1);
		REQUIRE(recv(fd, bytes, BURST, MSG_WAITALL) == BURST);
	}
}

static void *serve(void *listener)
{
	pin(1);
	flood(accept(*(int *)listener, NULL, NULL));
	return NULL;
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	messages = strtol(argv[1], NULL, 10);
	struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
	socklen_t size = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
	REQUIRE(!bind(listener, (void *)&address, size) && !listen(listener, 1));
	REQUIRE(!getsockname(listener, (void *)&address, &size) && !connect(client, (void *)&address, size));
	pin(0);
	pthread_t server = start_thread(serve, &listener);
	flood(client);
	pthread_join(server, NULL);
	report("%s", "");
	return 0;
}
