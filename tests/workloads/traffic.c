// `traffic CASE PORT`: loopback traffic of known size, for a network namespace of its own. It is built 32-bit too.
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "sockets.h"

enum {
	BULK_BYTES = 3000000,
	BATCH = 3
};

static char bytes[BULK_BYTES];
static int port;

struct batch {
	struct mmsghdr headers[BATCH];
	struct iovec pieces[BATCH];
	struct address names[BATCH];
};

// Messages of `size` bytes, one more, and two more.
static void fill_batch(struct batch *batch, size_t size)
{
	for (int i = 0; i < BATCH; i++) {
		batch->pieces[i] = (struct iovec){bytes, size + i};
		batch->headers[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &batch->pieces[i], .msg_iovlen = 1}};
	}
}

static void name_batch(struct batch *batch, int family, int first_port)
{
	for (int i = 0; i < BATCH; i++) {
		batch->names[i] = loopback(family, first_port + i / 2);
		batch->headers[i].msg_hdr.msg_name = &batch->names[i].any;
		batch->headers[i].msg_hdr.msg_namelen = batch->names[i].bytes;
	}
}

static void await_child(pid_t child)
{
	int status;
	REQUIRE(waitpid(child, &status, 0) == child && !status);
}

FRAME static void send_each_way(int fd)
{
	struct batch batch;
	int file = memfd_create("traffic", 0), ends[2];
	REQUIRE(!ftruncate(file, 1000) && !pipe(ends));
	REQUIRE(write(fd, bytes, 100) == 100);
	REQUIRE(writev(fd, &(struct iovec){bytes, 200}, 1) == 200);
	REQUIRE(send(fd, bytes, 300, 0) == 300);
	fill_batch(&batch, 400);
	REQUIRE(sendmsg(fd, &batch.headers[0].msg_hdr, 0) == 400);
	fill_batch(&batch, 500);
	REQUIRE(sendmmsg(fd, batch.headers, BATCH, 0) == BATCH);
	REQUIRE(sendfile(fd, file, NULL, 600) == 600);
	REQUIRE(write(ends[1], bytes, 700) == 700 && splice(ends[0], NULL, fd, NULL, 700, 0) == 700);
	REQUIRE(write(fd, bytes, BULK_BYTES) == BULK_BYTES);
}

FRAME static long receive_each_way(int fd)
{
	struct batch batch;
	int ends[2];
	REQUIRE(!pipe(ends) && recv(fd, bytes, 50, MSG_PEEK | MSG_WAITALL) == 50);
	long total = read(fd, bytes, 10);
	total += readv(fd, &(struct iovec){bytes, 20}, 1);
	total += recv(fd, bytes, 30, 0);
	fill_batch(&batch, 40);
	total += recvmsg(fd, &batch.headers[0].msg_hdr, 0);
	REQUIRE(recvmmsg(fd, batch.headers, BATCH, 0, NULL) == BATCH);
	for (int i = 0; i < BATCH; i++)
		total += batch.headers[i].msg_len;
	total += splice(fd, NULL, ends[1], NULL, 60, 0);
	for (ssize_t count; (count = read(fd, bytes, BULK_BYTES)); total += count)
		REQUIRE(count > 0);
	return total;
}

FRAME static void tcp(int family)
{
	int listener = bound_socket(family, SOCK_STREAM, port);
	pid_t client = fork();
	if (!client) {
		send_each_way(connected_socket(family, SOCK_STREAM, port));
		_exit(0);
	}
	int fd = accept(listener, NULL, NULL);
	long total = receive_each_way(fd);
	await_child(client);
	close(fd);
	close(listener);
	report(", \"client\": %d, \"bytes\": %ld", client, total);
}

// The socket at port + 2 sends to those at port and port + 1.
FRAME static void udp(int family)
{
	int first = bound_socket(family, SOCK_DGRAM, port), second = bound_socket(family, SOCK_DGRAM, port + 1);
	int sender = bound_socket(family, SOCK_DGRAM, port + 2);
	struct address to = loopback(family, port), from = {.bytes = sizeof(struct sockaddr_in6)};
	struct batch batch;
	REQUIRE(recv(first, bytes, 1000, MSG_DONTWAIT) < 0 && errno == EAGAIN);
	REQUIRE(sendto(sender, bytes, 10, 0, &to.any, to.bytes) == 10);
	REQUIRE(recvfrom(first, bytes, 1000, 0, &from.any, &from.bytes) == 10);

	fill_batch(&batch, 20);
	name_batch(&batch, family, port);
	REQUIRE(sendmsg(sender, &batch.headers[0].msg_hdr, 0) == 20);
	REQUIRE(recvmsg(first, &batch.headers[0].msg_hdr, 0) == 20);

	fill_batch(&batch, 30);
	name_batch(&batch, family, port);
	REQUIRE(sendmmsg(sender, batch.headers, BATCH, 0) == BATCH);
	REQUIRE(recvmmsg(first, batch.headers, 2, 0, NULL) == 2);
	// There is room for the port alone, and what lies after it is not the sender's address.
	from.bytes = 4;
	REQUIRE(recvfrom(second, bytes, 1000, 0, &from.any, &from.bytes) == 32);

	REQUIRE(!connect(sender, &to.any, to.bytes) && write(sender, bytes, 40) == 40);
	REQUIRE(read(first, bytes, 1000) == 40);
	report("%s", "");
}

FRAME static void refused(void)
{
	struct address address = loopback(AF_INET, port);
	REQUIRE(connect(socket(AF_INET, SOCK_STREAM, 0), &address.any, address.bytes) && errno == ECONNREFUSED);
	report("%s", "");
}

// For a port at which the first packet with data is dropped. The client sleeps while its timer sends that again.
FRAME static void lossy(void)
{
	int listener = bound_socket(AF_INET, SOCK_STREAM, port);
	pid_t server = fork();
	if (!server) {
		int fd = accept(listener, NULL, NULL);
		while (recv(fd, bytes, 1000, MSG_DONTWAIT) < 0)
			burn(1);
		REQUIRE(write(fd, bytes, 1) == 1 && !read(fd, bytes, 1));
		_exit(0);
	}
	int fd = connected_socket(AF_INET, SOCK_STREAM, port);
	REQUIRE(write(fd, bytes, 1000) == 1000 && read(fd, bytes, 1) == 1);
	struct tcp_info info;
	REQUIRE(!getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof(info)}));
	close(fd);
	await_child(server);
	report(", \"retransmits\": %u", info.tcpi_total_retrans);
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 3);
	port = (int)strtol(argv[2], NULL, 10);
	int family = strchr(argv[1], '6') ? AF_INET6 : AF_INET;
	if (!strncmp(argv[1], "tcp", 3))
		tcp(family);
	else if (!strncmp(argv[1], "udp", 3))
		udp(family);
	else if (!strcmp(argv[1], "refused"))
		refused();
	else
		lossy();
	return 0;
}
