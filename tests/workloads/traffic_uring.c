// `traffic_uring PORT`: loopback traffic of known size through io_uring, for a network namespace of its own.
#include <liburing.h>
#include <stdlib.h>

#include "sockets.h"

enum {
	BUFFER_BYTES = 1024,
	BUFFERS = 8,
	REPEATS = 3
};

static struct io_uring ring;
static char bytes[BUFFERS * BUFFER_BYTES];

static int next_result(void)
{
	struct io_uring_cqe *done;
	REQUIRE(io_uring_submit(&ring) >= 0 && !io_uring_wait_cqe(&ring, &done));
	int result = done->res;
	io_uring_cqe_seen(&ring, done);
	return result;
}

#define PERFORM(op, ...) (io_uring_prep_##op(io_uring_get_sqe(&ring), __VA_ARGS__), next_result())

// The sender writes `size` bytes, one more, and so on. Closing the request is left to the ring's end.
static void repeat(struct io_uring_sqe *request, int sender, int size, int prefix_bytes)
{
	request->flags |= IOSQE_BUFFER_SELECT;
	request->buf_group = 1;
	request->user_data = size;
	REQUIRE(io_uring_submit(&ring) == 1);
	for (int i = 0; i < REPEATS; i++)
		REQUIRE(write(sender, bytes, size + i) == size + i && next_result() == prefix_bytes + size + i);
}

FRAME static void tcp(int port)
{
	struct address address = loopback(AF_INET, port);
	int listener = bound_socket(AF_INET, SOCK_STREAM, port), client = socket(AF_INET, SOCK_STREAM, 0);
	REQUIRE(!PERFORM(connect, client, &address.any, address.bytes));
	int server = PERFORM(accept, listener, NULL, NULL, 0);
	REQUIRE(PERFORM(send, client, bytes, 100, 0) == 100 && PERFORM(recv, server, bytes, 100, MSG_WAITALL) == 100);
	REQUIRE(PERFORM(write, client, bytes, 200, 0) == 200 && PERFORM(read, server, bytes, 1000, 0) == 200);
	struct io_uring_sqe *request = io_uring_get_sqe(&ring);
	io_uring_prep_recv_multishot(request, server, NULL, 0, 0);
	repeat(request, client, 300, 0);
}

FRAME static void udp(int port)
{
	int receiver = bound_socket(AF_INET, SOCK_DGRAM, port), sender = bound_socket(AF_INET, SOCK_DGRAM, port + 1);
	struct address address = loopback(AF_INET, port), name = address;
	struct msghdr header = {&name.any, name.bytes, &(struct iovec){bytes, 400}, 1, NULL, 0, 0};
	REQUIRE(PERFORM(sendmsg, sender, &header, 0) == 400 && PERFORM(recvmsg, receiver, &header, 0) == 400);
	REQUIRE(!connect(sender, &address.any, address.bytes));
	struct io_uring_sqe *request = io_uring_get_sqe(&ring);
	header.msg_iovlen = 0;
	io_uring_prep_recvmsg_multishot(request, receiver, &header, 0);
	repeat(request, sender, 500, (int)(sizeof(struct io_uring_recvmsg_out) + name.bytes));
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2 && !io_uring_queue_init(8, &ring, 0));
	int port = (int)strtol(argv[1], NULL, 10);
	REQUIRE(PERFORM(provide_buffers, bytes, BUFFER_BYTES, BUFFERS, 1, 0) >= 0);
	tcp(port);
	udp(port);
	report("%s", "");
	return 0;
}
