// SPDX-License-Identifier: MIT OR GPL-2.0-only
// One thing that a call does to one socket or pipe. sources/transfers.bpf.c follows the calls, and asks the sources
// `network` and `ipc` to describe their files.
#pragma once

#include "record/probe/call.h"
#include "record/probe/file_name.h"
#include "record/probe/kernel_sockets.h"
#include "record/probe/records/network.h"

struct transfer {
	__u64 start_ns;
	__s64 result;
	__u64 file;
	__u64 path_key; // of a named pipe
	__u64 given;    // a sockaddr in the caller's memory, or 0
	__u32 given_bytes;
	__u8 op;    // enum transfer_op
	__u8 kind;  // enum channel_kind
	__u8 place; // enum transfer_place
	__u8 never_waits;
};

enum {
	MESSAGE_PEEK = 2,
	MESSAGE_DONT_WAIT = 0x40,
	MESSAGE_ERROR_QUEUE = 0x2000,
	MOST_MESSAGES = 1024,
	RESULT_TRY_AGAIN = -11
};

// Only splice and its kin have two sides.
struct transfer_call {
	struct transfer sides[2];
	// The system call. Global functions take these from here, and so are verified once for all calls.
	__u64 arguments[6];
	__u32 id, is_32_bit;
	__u32 has_first; // its first record was not lost
	// Of sendmmsg and recvmmsg.
	__u32 message_count;
	__u32 room_bytes; // for the first one's address, which stands for all
};

// Room that the programs' stacks lack.
struct transfer_space {
	struct transfer_call request;
	union transfer_description listing;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct transfer_space));
	__uint(max_entries, 1);
} transfers_space SEC(".maps");

PROBE_INLINE struct transfer_space *transfer_space(void)
{
	__u32 first = 0;
	return bpf_map_lookup_elem(&transfers_space, &first);
}

PROBE_INLINE __u64 sock_of(__u64 file)
{
	return (__u64)MEMBER_AT(MEMBER_AT(file, file, private_data), socket, sk);
}

// The enum channel_kind of a file, if its source is on.
__noinline int channel_of(__u64 file);

// Returns its enum channel_kind.
__noinline int transfer_begin(struct transfer *transfer, __u64 file, __u32 op, __u32 message_flags);

// Takes the given address from a msghdr.
__noinline int transfer_read_header(struct transfer *transfer, __u64 header, int is_32_bit);

// Whether it is worth a record: a call that finds nothing to do, and does not wait, is not.
__noinline int transfer_end(struct transfer *transfer, __s64 result);

// These fill all but the record's head. A record whose names are not wanted may be cut short.
__noinline int network_describe(const struct transfer *transfer, struct network_record *record);
__noinline int ipc_describe(const struct transfer *transfer, struct ipc_record *record, int with_names);
__noinline int ipc_has_names(const struct transfer *transfer);

// Makes the current thread the one that a TCP socket's later events belong to.
__noinline int network_claim(__u64 sock);

PROBE_INLINE void describe_transfer(const struct transfer *transfer, struct transfer_record *record)
{
	record->start_ns = transfer->start_ns;
	record->result = transfer->result;
	record->op = transfer->op;
	record->kind = transfer->kind;
	record->head.detail = 0;
	record->place = transfer->place;
	record->given_bytes = 0;
}

// 0 for a pipe that has no name.
PROBE_INLINE __u32 named_pipe_device(__u64 file)
{
	enum {
		PIPE_FILE_SYSTEM = 0x50495045
	};
	const void *super = MEMBER_AT(MEMBER_AT(file, file, f_inode), inode, i_sb);
	return MEMBER_AT(super, super_block, s_magic) == PIPE_FILE_SYSTEM ? 0 : MEMBER_AT(super, super_block, s_dev);
}

PROBE_INLINE __u32 read_user_number(__u64 address)
{
	__u32 number;
	bpf_probe_read_user(&number, sizeof(number), (void *)address);
	return number;
}

PROBE_INLINE __u64 file_at(__u64 fd)
{
	return (__u64)call_file(bpf_get_current_task_btf(), fd);
}

// An accept is about the new socket.
PROBE_INLINE void turn_to_accepted(struct transfer *transfer, __u32 fd)
{
	__u64 file = file_at(fd);
	if (channel_of(file) != transfer->kind)
		return;
	transfer->file = file;
	if (transfer->kind == CHANNEL_TCP)
		network_claim(sock_of(file));
}

// The size of its record's own fields.
__noinline int transfer_bytes(const struct transfer *transfer);

// Room for the whole description is always there, even past a record that is cut short.
__noinline int transfer_describe(const struct transfer *transfer, union transfer_description *record, __u32 bytes);

// Writes the records that share the first one's stack.
__noinline int transfer_write_rest(struct transfer_call *state);

// Moves a lone side to the front, and returns the first's enum record_kind.
__noinline int transfer_arrange(struct transfer_call *state);

// Whether the source of either side does.
__noinline int transfer_wants_stack(const struct transfer_call *state);

// For a call with a side that is worth a record.
PROBE_INLINE void emit_transfers(struct transfer_call *state)
{
	enum record_kind kind = transfer_arrange(state) & 63;
	__u32 bytes = transfer_bytes(&state->sides[0]) & 0x1f8;
	bool with_stack = (WANTS_STACKS(network) || WANTS_STACKS(ipc)) && transfer_wants_stack(state);
	struct emission out;
	void *record = emit_begin_user(&out, bpf_get_current_task_btf(), kind, bytes, with_stack);
	if (record) {
		transfer_describe(&state->sides[0], record, bytes);
		emit_end(&out);
	}
	state->has_first = record != NULL;
	transfer_write_rest(state);
}

// An address that did not fit was cut.
PROBE_INLINE void take_address_length(struct transfer *transfer, __u32 room_bytes, __u32 bytes)
{
	if (bytes > room_bytes)
		transfer->given = 0;
	transfer->given_bytes = bytes;
}
