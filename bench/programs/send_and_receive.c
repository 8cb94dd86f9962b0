// Usage: send_and_receive pipe|unix|tcp|udp MESSAGES
//
// Sends itself one-byte messages, so that no call waits.
#include <err.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static int open_loopback(int type, int ends[2])
{
	struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
	socklen_t bytes = sizeof(address);
	ends[0] = socket(AF_INET, type, 0);
	ends[1] = socket(AF_INET, type, 0);
	if (bind(ends[0], &address, bytes) || getsockname(ends[0], &address, &bytes) ||
	    (type == SOCK_STREAM && listen(ends[0], 1)) || connect(ends[1], &address, bytes))
		return -1;
	if (type != SOCK_STREAM)
		return 0;
	ends[0] = accept(ends[0], NULL, NULL);
	return setsockopt(ends[1], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

static int open_channel(const char *kind, int ends[2])
{
	if (!strcmp(kind, "pipe"))
		return pipe(ends);
	if (!strcmp(kind, "unix"))
		return socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
	return open_loopback(strcmp(kind, "tcp") ? SOCK_DGRAM : SOCK_STREAM, ends);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: send_and_receive pipe|unix|tcp|udp MESSAGES");
	int ends[2];
	if (open_channel(argv[1], ends))
		err(1, "opening the channel");
	char byte = 0;
	for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
		if (write(ends[1], &byte, 1) != 1 || read(ends[0], &byte, 1) != 1)
			err(1, "passing a message");
	return 0;
}
