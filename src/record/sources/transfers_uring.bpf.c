// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The part of the source `transfers` that follows io_uring requests.
#include "record/probe/records/network.h"
#include "record/probe/transfer.h"
#include "record/probe/uring.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct io_sr_msg {
	void *umsg;
	unsigned int msg_flags;
	__u16 flags;
};

struct io_accept {
	__u32 file_slot;
};

struct io_splice___transfer {
	int splice_fd_in;
	unsigned int flags;
};

#pragma clang attribute pop

struct transfer_request {
	__u64 request, start_ns;
	__u64 header;       // the msghdr, if it has one
	__u32 prefix_bytes; // that a multishot recvmsg counts in its result, before the payload
	__u32 room_bytes;   // for an address
	__u32 is_32_bit;
};

// By a request's address. Some never complete, so old notes give way; the row of one that does then lacks its start.
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(key_size, sizeof(__u64));
	__uint(value_size, sizeof(struct transfer_request));
	__uint(max_entries, 1 << 15);
} transfers_requests SEC(".maps");

// Those that may complete many times, by repeating_key.
TABLE(transfers_repeating, struct transfer_request);

PROBE_INLINE __u64 repeating_key(__u64 ring, __u64 user_data)
{
	return check_add(check_add(1, ring), user_data);
}

// -1 for a request that is no transfer.
PROBE_INLINE int transfer_op_of(enum uring_op op)
{
#define URING_BIT(name) (1ULL << URING_##name)
	const __u64 sends = URING_BIT(WRITEV) | URING_BIT(WRITE_FIXED) | URING_BIT(WRITE) | URING_BIT(WRITEV_FIXED) |
	                    URING_BIT(SEND) | URING_BIT(SENDMSG) | URING_BIT(SEND_ZC) | URING_BIT(SENDMSG_ZC) |
	                    URING_BIT(SPLICE) | URING_BIT(TEE);
	const __u64 receives = URING_BIT(READV) | URING_BIT(READ_FIXED) | URING_BIT(READ) | URING_BIT(READV_FIXED) |
	                       URING_BIT(READ_MULTISHOT) | URING_BIT(RECV) | URING_BIT(RECVMSG);
#undef URING_BIT
	if (op >= URING_OPS)
		return -1;
	if ((sends | receives) >> op & 1)
		return sends >> op & 1 ? TRANSFER_send : TRANSFER_receive;
	return op == URING_CONNECT ? TRANSFER_connect : op == URING_ACCEPT ? TRANSFER_accept : -1;
}

PROBE_INLINE bool is_multishot_receive(__u64 request, enum uring_op op)
{
	enum {
		RECEIVE_MULTISHOT = 2
	};
	return (op == URING_RECV || op == URING_RECVMSG) && MEMBER_AT(request, io_sr_msg, flags) & RECEIVE_MULTISHOT;
}

__noinline int transfer_note_request(__u64 request)
{
	enum {
		RECVMSG_OUT_BYTES = 16
	};
	if (!bpf_core_type_exists(struct io_sr_msg))
		return 0;
	enum uring_op op = MEMBER_AT(request, io_kiocb, opcode);
	if (transfer_op_of(op) < 0)
		return 0;
	bool is_32_bit = in_32_bit_call(bpf_get_current_task_btf()), repeats = is_multishot_receive(request, op);
	struct transfer_request note = {request, bpf_ktime_get_boot_ns(), .is_32_bit = is_32_bit};
	if (op == URING_SENDMSG || op == URING_SENDMSG_ZC || op == URING_RECVMSG) {
		__u64 header = (__u64)MEMBER_AT(request, io_sr_msg, umsg);
		note.room_bytes = read_user_number(header + (is_32_bit ? 4 : 8));
		if (repeats)
			note.prefix_bytes =
			        RECVMSG_OUT_BYTES + note.room_bytes + read_user_number(header + (is_32_bit ? 20 : 40));
		else
			note.header = header;
	}
	bpf_map_update_elem(&transfers_requests, &request, &note, BPF_ANY);
	if (repeats || op == URING_ACCEPT || op == URING_READ_MULTISHOT) {
		__u64 key = repeating_key((__u64)MEMBER_AT(request, io_kiocb, ctx),
		                          MEMBER_AT(request, io_kiocb, cqe.user_data));
		note.start_ns = 0;
		table_put(&transfers_repeating, key, &note, BPF_ANY, RECORD_NETWORK);
	}
	return 0;
}

PROBE_INLINE void on_transfer_request(__u64 *context, const struct io_kiocb *request)
{
	(void)context;
	transfer_note_request(address_of(request));
}

URING_ON_SUBMIT(transfers_submit, on_transfer_request)

// A request that was submitted before the recording has no note. False if a repeating one cannot be found.
PROBE_INLINE bool take_request_note(const struct uring_completion *done, struct transfer_request *note)
{
	enum {
		MORE_FOLLOW = 2
	};
	__u64 key = repeating_key(done->ring, done->user_data), request = (__u64)done->request;
	const struct transfer_request *found = bpf_map_lookup_elem(&transfers_repeating, &key);
	if (request) {
		if (found && found->request == request)
			bpf_map_delete_elem(&transfers_repeating, &key);
		found = bpf_map_lookup_elem(&transfers_requests, &request);
	}
	*note = found ? *found : (struct transfer_request){request};
	if (request) {
		bpf_map_delete_elem(&transfers_requests, &request);
		return true;
	}
	return found && done->flags & MORE_FOLLOW && (__u64)MEMBER_AT(note->request, io_kiocb, ctx) == done->ring &&
	       MEMBER_AT(note->request, io_kiocb, cqe.user_data) == done->user_data;
}

PROBE_INLINE void begin_splice_input(struct transfer *transfer, __u64 request, enum uring_op op)
{
	const __u32 input_is_registered = 1U << 31;
	if (!(MEMBER_AT(request, io_splice___transfer, flags) & input_is_registered))
		transfer_begin(transfer, file_at(MEMBER_AT(request, io_splice___transfer, splice_fd_in)),
		               TRANSFER_receive, MESSAGE_DONT_WAIT | (op == URING_TEE ? MESSAGE_PEEK : 0));
}

// Not 0 if there is something to record.
__noinline int transfer_end_request(struct transfer_call *state, const struct transfer_request *note, __s64 result)
{
	if (!state || !note || !bpf_core_type_exists(struct io_sr_msg))
		return 0;
	struct transfer *input = &state->sides[0], *main = &state->sides[1];
	enum uring_op op = MEMBER_AT(note->request, io_kiocb, opcode);
	__u32 flags = op == URING_RECV || op == URING_RECVMSG ? MEMBER_AT(note->request, io_sr_msg, msg_flags) : 0;
	input->kind = CHANNEL_NONE;
	if (op == URING_SPLICE || op == URING_TEE)
		begin_splice_input(input, note->request, op);
	transfer_begin(main, (__u64)MEMBER_AT(note->request, io_kiocb, file), transfer_op_of(op),
	               flags | MESSAGE_DONT_WAIT);
	input->start_ns = main->start_ns = note->start_ns;
	if (note->header) {
		transfer_read_header(main, note->header, (int)note->is_32_bit);
		take_address_length(main, note->room_bytes, main->given_bytes);
	}
	if (op == URING_ACCEPT && result >= 0 && !MEMBER_AT(note->request, io_accept, file_slot))
		turn_to_accepted(main, result);
	if (result >= note->prefix_bytes)
		result -= note->prefix_bytes;
	return transfer_end(input, result) | transfer_end(main, result);
}

// Not 0 if there is something to record.
PROBE_INLINE int end_request(__u64 *context, struct transfer_call *state)
{
	struct uring_completion done;
	struct transfer_request note;
	return uring_read_completion(&done, context) && (!done.request || transfer_op_of(done.op) >= 0) &&
	       take_request_note(&done, &note) && transfer_end_request(state, &note, done.result);
}

SEC("tp_btf/io_uring_complete")
int transfers_complete(__u64 *context)
{
	struct transfer_space *space = transfer_space();
	if (space && end_request(context, &space->request))
		emit_transfers(&space->request);
	return 0;
}
