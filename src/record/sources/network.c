#include <arpa/inet.h>
#include <stdio.h>

#include "record/probe/records/network.h"
#include "record/session.h"
#include "record/sources/transfers.h"

enum {
	REMEMBERED_ENDPOINTS = 4096
};

// The source's state is a table of these, in which each endpoint has one place.
struct endpoint_names {
	struct endpoint endpoint;
	uint32_t whole, host;
};

static bool prepare(struct session *session, struct error *err)
{
	(void)err;
	session->states[SOURCE_network] = mem_zarray(REMEMBERED_ENDPOINTS, sizeof(struct endpoint_names));
	return true;
}

static void forget(struct session *session)
{
	memset(session->states[SOURCE_network], 0, REMEMBERED_ENDPOINTS * sizeof(struct endpoint_names));
}

static bool start(struct session *session, struct error *err)
{
	SCOPED(buffer) struct buffer nothing = {0};
	return probes_iterate(session->probes, "network_list", &nothing, err);
}

// An IPv6 socket that speaks IPv4 is shown as its peer sees it.
static struct endpoint_names spell_endpoint(struct session *session, const struct endpoint *endpoint)
{
	struct in6_addr address;
	memcpy(&address, endpoint->address, sizeof(address));
	bool is_ipv4 = IN6_IS_ADDR_V4MAPPED(&address);
	char host[INET6_ADDRSTRLEN], whole[INET6_ADDRSTRLEN + 16];
	inet_ntop(is_ipv4 ? AF_INET : AF_INET6, &endpoint->address[is_ipv4 ? 3 : 0], host, sizeof(host));
	snprintf(whole, sizeof(whole), is_ipv4 ? "%s:%u" : "[%s]:%u", host, endpoint->port);
	return (struct endpoint_names){*endpoint, trace_writer_string(session->writer, whole),
	                               trace_writer_string(session->writer, host)};
}

static struct endpoint_names name_endpoint(struct session *session, const struct endpoint *endpoint)
{
	if (!endpoint->port)
		return (struct endpoint_names){0};
	size_t hash = idmap_hash(idmap_pair(endpoint->address[3] ^ endpoint->address[1], endpoint->port));
	struct endpoint_names *names = (struct endpoint_names *)session->states[SOURCE_network];
	names += hash % REMEMBERED_ENDPOINTS;
	if (memcmp(&names->endpoint, endpoint, sizeof(*endpoint)) != 0)
		*names = spell_endpoint(session, endpoint);
	return *names;
}

// The address that a datagram came from or went to, or that a connect tried in vain; otherwise the socket's peer.
static struct endpoint remote_of(const struct network_record *record)
{
	union {
		struct sockaddr_in four;
		struct sockaddr_in6 six;
	} given = {0};
	uint32_t bytes = MIN(record->transfer.given_bytes, sizeof(record->given));
	struct endpoint remote = record->remote;
	if (!bytes || (record->transfer.op == TRANSFER_connect && record->transfer.result >= 0))
		return remote;
	memcpy(&given, record->given, bytes);
	if (given.four.sin_family == AF_INET && bytes >= sizeof(given.four))
		return (struct endpoint){{0, 0, htonl(0xffff), given.four.sin_addr.s_addr}, ntohs(given.four.sin_port)};
	if (given.six.sin6_family == AF_INET6 && bytes == sizeof(record->given)) {
		memcpy(remote.address, &given.six.sin6_addr, sizeof(remote.address));
		remote.port = ntohs(given.six.sin6_port);
	}
	return remote;
}

static void add_event(struct session *session, const struct ring_entry *entry, size_t own_bytes, uint32_t thread)
{
	const struct network_record *record = (const void *)entry->record;
	struct transfer_facts facts = transfer_facts_read(session, entry, own_bytes);
	struct endpoint remote = remote_of(record);
	struct endpoint_names remote_names = name_endpoint(session, &remote);
	struct network_event event = {
	        .time_ns = session->now_ns,
	        .duration_ns = facts.duration_ns,
	        .unfinished = facts.unfinished,
	        .thread = thread,
	        .op = facts.op,
	        .protocol = session_word(session, record->transfer.kind == CHANNEL_TCP ? "tcp" : "udp"),
	        .local = name_endpoint(session, &record->local).whole,
	        .remote = remote_names.whole,
	        .remote_host = remote_names.host,
	        .local_port = record->local.port ? (int32_t)record->local.port : -1,
	        .remote_port = remote.port ? (int32_t)remote.port : -1,
	        .size = facts.size,
	        .result = facts.result,
	        .stack = facts.stack,
	};
	transfer_add(session, entry, EVENT_network, &event, sizeof(event));
}

static void on_call(struct session *session, const struct ring_entry *entry)
{
	add_event(session, entry, sizeof(struct network_record), session_thread(session, entry->record->tid));
}

// The owner may have ended long ago, and its id gone to another thread.
static void on_tcp(struct session *session, const struct ring_entry *entry)
{
	const struct tcp_record *record = (const void *)entry->record;
	const struct thread *owner = &session->tasks.by_tid[record->owner_tid];
	bool is_known = record->owner_tid && owner->start_ns == (int64_t)record->owner_start_ns;
	add_event(session, entry, sizeof(*record), is_known ? owner->id : 0);
}

const struct source network_source = {
        .name = "network",
        .about = "TCP and UDP: sends, receives, connections and retransmits, by process and endpoint",
        .needs = SOURCE_BIT(transfers) | SOURCE_BIT(context),
        .tracepoints = "inet_sock_set_state tcp_retransmit_skb",
        .lost_bit = LOST_NETWORK,
        .handlers = {[RECORD_NETWORK] = on_call, [RECORD_TCP] = on_tcp},
        .prepare = prepare,
        .start = start,
        .forget = forget,
        .free = free,
};
