// Loopback sockets, for the workloads that make network traffic.
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "workload.h"

struct address {
	union {
		struct sockaddr any;
		struct sockaddr_in four;
		struct sockaddr_in6 six;
	};
	socklen_t bytes;
};

static inline struct address loopback(int family, int port)
{
	if (family == AF_INET6)
		return (struct address){.six = {AF_INET6, htons(port), 0, IN6ADDR_LOOPBACK_INIT, 0},
		                        .bytes = sizeof(struct sockaddr_in6)};
	return (struct address){.four = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}},
	                        .bytes = sizeof(struct sockaddr_in)};
}

// A stream socket also listens.
static inline int bound_socket(int family, int type, int port)
{
	struct address address = loopback(family, port);
	int fd = socket(family, type, 0);
	REQUIRE(fd >= 0 && !bind(fd, &address.any, address.bytes) && (type != SOCK_STREAM || !listen(fd, 8)));
	return fd;
}

static inline int connected_socket(int family, int type, int port)
{
	struct address address = loopback(family, port);
	int fd = socket(family, type, 0);
	REQUIRE(fd >= 0 && !connect(fd, &address.any, address.bytes));
	return fd;
}
