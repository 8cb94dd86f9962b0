// Names the ends of pipes and unix sockets, and the queues by which model/peers.h matches their messages.
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <xxhash.h>

#include "record/probe/records/network.h"
#include "record/session.h"
#include "record/sources/file_names.h"
#include "record/sources/transfers.h"

enum {
	REMEMBERED_NAMES = 4096,
	REMEMBERED_SOCKETS = 1 << 16,
	FIRST_QUEUED_SIGNAL = 32 // a second of any lower one merges with the first
};

// In each table a key has one place, and a later key takes it over.
struct ipc_state {
	struct inode_name {
		uint64_t key;
		uint32_t name;
	} names[REMEMBERED_NAMES];
	// A socket that is closed loses its inode, but keeps its address for as long as its peer is open.
	struct socket_inode {
		uint64_t sock, inode;
	} sockets[REMEMBERED_SOCKETS];
};

enum queue_kind {
	QUEUE_PIPE,
	QUEUE_FROM_SOCKET,
	QUEUE_TO_SOCKET,
	QUEUE_TO_NAME,
	QUEUE_CONNECTIONS,
	QUEUE_SIGNAL
};

static uint64_t queue_key(enum queue_kind kind, uint32_t realm, uint64_t number)
{
	return number ? check_add(check_add(1, idmap_pair(realm, kind)), number) : 0;
}

static bool prepare(struct session *session, struct error *err)
{
	(void)err;
	session->states[SOURCE_ipc] = mem_zalloc(sizeof(struct ipc_state));
	return true;
}

static void forget(struct session *session)
{
	struct ipc_state *state = session->states[SOURCE_ipc];
	memset(state->names, 0, sizeof(state->names));
}

static uint32_t name_by_inode(struct session *session, bool is_pipe, uint64_t inode)
{
	if (!inode)
		return 0;
	struct ipc_state *state = session->states[SOURCE_ipc];
	struct inode_name *known = &state->names[inode % REMEMBERED_NAMES];
	if (EXCHANGE(known->key, inode * 2 + is_pipe) != inode * 2 + is_pipe) {
		char text[32];
		snprintf(text, sizeof(text), "%s:[%" PRIu64 "]", is_pipe ? "pipe" : "socket", inode);
		known->name = trace_writer_string(session->writer, text);
	}
	return known->name;
}

struct unix_name {
	uint32_t id;
	uint64_t hash; // 0 if there is no name
};

// A path ends at its first zero. An abstract name starts with one, and has each shown as @.
static struct unix_name read_name(struct session *session, const char *bytes, size_t count)
{
	char text[UNIX_NAME_BYTES + 1] = {0};
	count = MIN(count, UNIX_NAME_BYTES);
	if (!count)
		return (struct unix_name){0};
	if (bytes[0])
		count = strnlen(bytes, count);
	uint64_t hash = XXH3_64bits(bytes, count);
	while (count > 1 && !bytes[count - 1])
		count--;
	for (size_t i = 0; i < count; i++)
		text[i] = (char)(bytes[i] ? bytes[i] : '@');
	return (struct unix_name){trace_writer_string(session->writer, text), hash};
}

static uint64_t peer_inode_of(struct ipc_state *state, const struct ipc_record *record)
{
	state->sockets[idmap_hash(record->sock) % REMEMBERED_SOCKETS] =
	        (struct socket_inode){record->sock, record->inode};
	if (record->transfer.given_bytes || !record->peer_sock)
		return 0;
	// A peer without an inode that sends nothing may be one that awaits its accept, at a dead socket's address.
	bool has_sent = record->transfer.op == TRANSFER_accept ||
	                (record->transfer.op == TRANSFER_receive && record->transfer.result > 0);
	const struct socket_inode *peer = &state->sockets[idmap_hash(record->peer_sock) % REMEMBERED_SOCKETS];
	return record->peer_inode || !has_sent || peer->sock != record->peer_sock ? record->peer_inode : peer->inode;
}

// A connection's queue goes by its sender, which has an inode even before the connection is accepted. A datagram's goes
// by its receiver, and by name if it can, which is all that an unconnected sender knows.
static void describe_unix(struct session *session, const struct ipc_record *record, struct ipc_event *event)
{
	struct unix_name local = read_name(session, record->local, record->local_bytes);
	struct unix_name remote = read_name(session, record->remote, record->remote_bytes);
	uint64_t peer_inode = peer_inode_of(session->states[SOURCE_ipc], record);
	event->protocol = session_word(session, "unix");
	event->local = local.id ? local.id : name_by_inode(session, false, record->inode);
	event->remote = remote.id ? remote.id : name_by_inode(session, false, peer_inode);

	bool is_datagram = record->transfer.kind == CHANNEL_UNIX_DATAGRAMS;
	uint64_t receiver_name = event->enters ? remote.hash : local.hash;
	if (record->transfer.op == TRANSFER_connect || record->transfer.op == TRANSFER_accept) {
		event->queue = is_datagram ? 0 : queue_key(QUEUE_CONNECTIONS, record->realm, receiver_name);
		event->is_stream = event->drains = false;
	} else if (!is_datagram) {
		event->queue = queue_key(QUEUE_FROM_SOCKET, 0, event->enters ? record->inode : peer_inode);
	} else if (receiver_name) {
		event->queue = queue_key(QUEUE_TO_NAME, record->realm, receiver_name);
	} else {
		event->queue = queue_key(QUEUE_TO_SOCKET, 0, event->enters ? peer_inode : record->inode);
	}
}

static void describe_pipe(struct session *session, const struct ipc_record *record, struct ipc_event *event)
{
	event->protocol = session_word(session, "pipe");
	uint32_t path = record->path_key ? file_names_string(session, record->path_key) : 0;
	event->local = event->remote = path ? path : name_by_inode(session, true, record->inode);
	event->queue = queue_key(QUEUE_PIPE, record->realm, record->inode);
}

static void on_call(struct session *session, const struct ring_entry *entry)
{
	const struct ipc_record *record = (const void *)entry->record;
	const struct transfer_record *transfer = &record->transfer;
	struct transfer_facts facts = transfer_facts_read(session, entry, ipc_record_bytes(transfer->has_names));
	struct ipc_event event = {
	        .time_ns = session->now_ns,
	        .duration_ns = facts.duration_ns,
	        .unfinished = facts.unfinished,
	        .thread = session_thread(session, transfer->head.tid),
	        .op = facts.op,
	        .size = facts.size,
	        .result = facts.result,
	        .signal = -1,
	        .earlier_ns = transfer->place == PLACE_LATER_MESSAGE ? MAX(facts.call_ns, 0) : 0,
	        .enters = transfer->op == TRANSFER_send || transfer->op == TRANSFER_connect,
	        .is_stream = transfer->kind == CHANNEL_PIPE || transfer->kind == CHANNEL_UNIX_STREAM,
	        .drains = record->is_empty && transfer->op == TRANSFER_receive,
	        .stack = facts.stack,
	};
	(transfer->kind == CHANNEL_PIPE ? describe_pipe : describe_unix)(session, record, &event);
	if (facts.result < 0 || transfer->op == TRANSFER_peek)
		event.queue = 0;
	transfer_add(session, entry, EVENT_ipc, &event, sizeof(event));
}

static uint32_t signal_name(struct session *session, int number)
{
	char text[24];
	const char *name = number == SIGIO ? "IO" : sigabbrev_np(number);
	if (name)
		snprintf(text, sizeof(text), "SIG%s", name);
	else if (number >= SIGRTMIN)
		snprintf(text, sizeof(text), number == SIGRTMIN ? "SIGRTMIN" : "SIGRTMIN+%d", number - SIGRTMIN);
	else
		snprintf(text, sizeof(text), "SIG%d", number);
	return trace_writer_string(session->writer, text);
}

static void on_signal(struct session *session, const struct ring_entry *entry)
{
	const struct signal_record *record = (const void *)entry->record;
	int number = (int)record->head.detail;
	bool is_sent = record->fate != SIGNAL_TAKEN,
	     has_thread = !record->from_interrupt && record->head.tid != TID_IDLE;
	bool is_queued = !is_sent || record->fate == SIGNAL_QUEUED || record->fate == SIGNAL_QUEUED_BARE;
	uint32_t target = record->target_tid == TID_OUTSIDE ? 0 : record->target_tgid;
	TRACE_ADD(session->writer, ipc, .time_ns = session->now_ns,
	          .thread = has_thread ? session_thread(session, record->head.tid) : 0,
	          .op = session_word(session, is_sent ? "send" : "receive"),
	          .protocol = session_word(session, "signal"), .size = UNKNOWN_I64,
	          .result = record->fate == SIGNAL_OVERFLOWED ? -EAGAIN : 0, .signal = number,
	          .signal_name = signal_name(session, number),
	          .peer = is_sent ? session_thread(session, record->target_tid) : 0,
	          .queue = is_queued ? queue_key(QUEUE_SIGNAL, number, target) : 0, .enters = is_sent,
	          .merges = number < FIRST_QUEUED_SIGNAL, .stack = session_stack(session, entry, sizeof(*record)));
}

const struct source ipc_source = {
        .name = "ipc",
        .about = "Messages through pipes and unix sockets, and signals, with the process at the other end",
        .needs = SOURCE_BIT(transfers) | SOURCE_BIT(context) | SOURCE_BIT(file_names),
        .tracepoints = "signal_generate signal_deliver",
        .lost_bit = LOST_IPC,
        .handlers = {[RECORD_IPC] = on_call, [RECORD_SIGNAL] = on_signal},
        .prepare = prepare,
        .forget = forget,
        .free = free,
};
