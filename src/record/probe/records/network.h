// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The records of the sources `network` and `ipc`.
#pragma once

#include "record/probe/record.h"

// clang-format off
#define TRANSFER_OPS(O) \
	O(send) O(receive) O(peek) O(connect) O(accept) \
	O(listen) O(establish) O(retransmit) O(shutdown) O(hangup) O(close)
// clang-format on

#define DECLARE_TRANSFER_OP(name) TRANSFER_##name,
enum transfer_op {
	TRANSFER_OPS(DECLARE_TRANSFER_OP) TRANSFER_OP_COUNT
};

enum channel_kind {
	CHANNEL_NONE,
	CHANNEL_TCP,
	CHANNEL_UDP,
	CHANNEL_PIPE,
	CHANNEL_UNIX_STREAM,
	CHANNEL_UNIX_PACKETS, // connected, but with messages
	CHANNEL_UNIX_DATAGRAMS
};

PROBE_INLINE int channel_is_network(enum channel_kind kind)
{
	return kind == CHANNEL_TCP || kind == CHANNEL_UDP;
}

// A call's later records have the stack of its first, which is the last such record of their CPU.
enum transfer_place {
	PLACE_FIRST,
	PLACE_SECOND_SIDE,
	PLACE_LATER_MESSAGE
};

// What both kinds of record start with. The detail is 1 for a call that is still under way.
struct transfer_record {
	struct record head;
	__u64 start_ns; // 0 if the start was not seen
	__s64 result;
	__u8 op, kind;
	__u8 place;
	__u8 has_names; // of an ipc_record
	__u32 given_bytes;
};

// An IPv4 address is mapped into IPv6.
struct endpoint {
	__u32 address[4];
	__u32 port; // 0 if there is none
};

struct network_record {
	struct transfer_record transfer;
	struct endpoint local, remote;
	__u8 given[24]; // the start of the sockaddr that the call took or returned
};

// Something that TCP did. For a retransmit, the result is its size.
struct tcp_record {
	struct network_record network;
	__u64 owner_start_ns;
	__u32 owner_tid; // 0 if it is unknown
};

enum {
	UNIX_NAME_BYTES = 108
};

struct ipc_record {
	struct transfer_record transfer;
	__u64 inode, peer_inode; // a peer has none before it is accepted, nor after it is closed
	__u64 sock, peer_sock;   // kernel addresses, which must not reach the trace
	__u64 path_key;          // of a named pipe
	__u32 realm;             // a named pipe's device, or a socket's network namespace
	__u8 is_empty;           // nothing is left to receive
	__u8 local_bytes, remote_bytes;
	// The rest is left out unless it `has_names`. The remote name is the given one, if there are `given_bytes`.
	__attribute__((aligned(8))) char local[UNIX_NAME_BYTES];
	char remote[UNIX_NAME_BYTES];
};

PROBE_INLINE __u32 ipc_record_bytes(int has_names)
{
	return has_names ? sizeof(struct ipc_record) : __builtin_offsetof(struct ipc_record, local);
}

union transfer_description {
	struct ipc_record ipc;
	struct network_record network;
	struct transfer_record transfer;
};

// The values are the kernel's, but for the last.
enum signal_fate {
	SIGNAL_QUEUED,
	SIGNAL_IGNORED,
	SIGNAL_ALREADY_PENDING,
	SIGNAL_OVERFLOWED,
	SIGNAL_QUEUED_BARE,
	SIGNAL_TAKEN
};

// The detail is the signal.
struct signal_record {
	struct record head;
	__u32 target_tid, target_tgid;
	__u32 fate;
	__u32 from_interrupt;
};
