// TCP and UDP. Their records name a process, and are written in whatever thread the packet met.
#include <arpa/inet.h>

#include "import/etl/kernel/tasks.h"

// Their opcodes for IPv4.
enum {
	SEND = 10,
	RECEIVE,
	CONNECT,
	DISCONNECT,
	RETRANSMIT,
	ACCEPT,
	RECONNECT,
	COPY = 18,
	IPV6 = 16 // more
};

struct end {
	uint32_t whole, host; // strings
	int32_t port;
};

struct network {
	struct strings keys; // the address and port of each end
	VEC(struct end) ends;
};

static struct end find_end(struct reading *reading, const void *address, size_t size, uint16_t port)
{
	struct network *network = reading->state;
	char key[sizeof(struct in6_addr) + sizeof(port)], host[INET6_ADDRSTRLEN];
	memcpy(mempcpy(key, address, size), &port, sizeof(port));
	uint32_t number = strings_intern(&network->keys, key, size + sizeof(port));
	if (number > network->ends.count) {
		struct trace_writer *writer = reading->etl->import->writer;
		bool is_wide = size == sizeof(struct in6_addr);
		inet_ntop(is_wide ? AF_INET6 : AF_INET, key, host, sizeof(host));
		SCOPED(mem) char *whole = mem_printf(is_wide ? "[%s]:%u" : "%s:%u", host, ntohs(port));
		vec_push(&network->ends, (struct end){trace_writer_string(writer, whole),
		                                      trace_writer_string(writer, host), ntohs(port)});
	}
	return network->ends.items[number - 1];
}

static bool read_traffic(struct reading *reading)
{
	static const char *const ops[] = {[SEND] = "send",          [RECEIVE] = "receive",       [CONNECT] = "connect",
	                                  [DISCONNECT] = "close",   [RETRANSMIT] = "retransmit", [ACCEPT] = "accept",
	                                  [RECONNECT] = "reconnect"};
	struct etl *etl = reading->etl;
	bool is_wide = reading->record->opcode >= SEND + IPV6, is_udp = reading->variant == GROUP_UDP;
	unsigned op = reading->record->opcode - (is_wide ? IPV6 : 0);
	size_t width = is_wide ? sizeof(struct in6_addr) : sizeof(struct in_addr);
	int32_t pid = take_id(reading);
	uint32_t size = cursor_u32(&reading->in);
	const void *to = cursor_take(&reading->in, width), *from = cursor_take(&reading->in, width);
	uint16_t to_port = cursor_u16(&reading->in), from_port = cursor_u16(&reading->in);
	if (reading->in.failed)
		return false;
	struct end remote = find_end(reading, to, width, to_port), local = find_end(reading, from, width, from_port);
	if (is_udp && op == RECEIVE)
		remote = EXCHANGE(local, remote);
	bool has_size = op == SEND || op == RECEIVE || op == RETRANSMIT;
	BACKLOG_ADD(&etl->backlog, network, .time_ns = reading->record->time_ns, .duration_ns = UNKNOWN_I64,
	            .thread = etl_find_thread_of(etl, reading->record, pid), .op = etl_word(etl, ops[op]),
	            .protocol = etl_word(etl, is_udp ? "udp" : "tcp"), .local = local.whole, .remote = remote.whole,
	            .remote_host = remote.host, .local_port = local.port, .remote_port = remote.port,
	            .size = has_size ? size : UNKNOWN_I64, .result = UNKNOWN_I64,
	            .stack = etl_stack(etl, reading->record));
	return true;
}

static void cleanup(void *state)
{
	struct network *network = state;
	strings_cleanup(&network->keys);
	vec_free(&network->ends);
}

#define BOTH_WIDTHS(group, opcode, name, read) \
	{group, opcode, 2, name, read, group}, \
	{ \
		group, (opcode) + IPV6, 2, name "IPV6", read, group \
	}

// A copy is of bytes that a receive counts too.
static const struct etl_handler handlers[] = {
        BOTH_WIDTHS(GROUP_TCP, SEND, "TcpIp/Send", read_traffic),
        BOTH_WIDTHS(GROUP_TCP, RECEIVE, "TcpIp/Recv", read_traffic),
        BOTH_WIDTHS(GROUP_TCP, CONNECT, "TcpIp/Connect", read_traffic),
        BOTH_WIDTHS(GROUP_TCP, DISCONNECT, "TcpIp/Disconnect", read_traffic),
        BOTH_WIDTHS(GROUP_TCP, RETRANSMIT, "TcpIp/Retransmit", read_traffic),
        BOTH_WIDTHS(GROUP_TCP, ACCEPT, "TcpIp/Accept", read_traffic),
        BOTH_WIDTHS(GROUP_TCP, RECONNECT, "TcpIp/Reconnect", read_traffic),
        BOTH_WIDTHS(GROUP_TCP, COPY, "TcpIp/TCPCopy", NULL),
        BOTH_WIDTHS(GROUP_UDP, SEND, "UdpIp/Send", read_traffic),
        BOTH_WIDTHS(GROUP_UDP, RECEIVE, "UdpIp/Recv", read_traffic),
};

const struct etl_subject etl_network_subject = {handlers, COUNT_OF(handlers), sizeof(struct network), NULL, cleanup};
