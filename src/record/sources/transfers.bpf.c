// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Follows system calls on sockets and pipes, for `network` and `ipc`. Older kernels have no
// tracepoints for the bytes that pass, so each record is made from a call's result, as it ends.
#include "record/probe/transfer.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct seccomp___transfer {
	int mode;
};

struct task_struct___filtered {
	struct seccomp___transfer seccomp;
};

#pragma clang attribute pop

CALL_STATE(transfers_calls, struct transfer_call);

PROBE_INLINE enum channel_kind channel_of_socket(__u64 sock)
{
	__u16 family = MEMBER_AT(sock, sock_common, skc_family), type = MEMBER_AT(sock, sock, sk_type);
	if (family == FAMILY_UNIX && SOURCE_IS_ON(ipc))
		return type == SOCKET_STREAM      ? CHANNEL_UNIX_STREAM
		       : type == SOCKET_DATAGRAMS ? CHANNEL_UNIX_DATAGRAMS
		                                  : CHANNEL_UNIX_PACKETS;
	if ((family != FAMILY_INET && family != FAMILY_INET6) || !SOURCE_IS_ON(network))
		return CHANNEL_NONE;
	__u16 protocol = MEMBER_AT(sock, sock, sk_protocol);
	if (type == SOCKET_STREAM && (protocol == PROTOCOL_TCP || protocol == PROTOCOL_MULTIPATH_TCP))
		return CHANNEL_TCP;
	return type == SOCKET_DATAGRAMS && protocol == PROTOCOL_UDP ? CHANNEL_UDP : CHANNEL_NONE;
}

__noinline int channel_of(__u64 file)
{
	enum file_type type = file_type_of((void *)file);
	// A file that was opened with O_PATH has no private data.
	if ((type != FILE_IS_PIPE && type != FILE_IS_SOCKET) || !MEMBER_AT(file, file, private_data))
		return CHANNEL_NONE;
	if (type == FILE_IS_PIPE)
		return SOURCE_IS_ON(ipc) ? CHANNEL_PIPE : CHANNEL_NONE;
	return channel_of_socket(sock_of(file));
}

__noinline int transfer_begin(struct transfer *transfer, __u64 file, __u32 op, __u32 message_flags)
{
	if (!transfer)
		return CHANNEL_NONE;
	enum channel_kind kind = message_flags & MESSAGE_ERROR_QUEUE ? CHANNEL_NONE : channel_of(file);
	if (op == TRANSFER_receive && message_flags & MESSAGE_PEEK)
		op = TRANSFER_peek;
	*transfer = (struct transfer){.file = file, .op = op, .kind = kind};
	transfer->never_waits = (message_flags & MESSAGE_DONT_WAIT) != 0;
	if (kind == CHANNEL_TCP)
		network_claim(sock_of(file));
	return kind;
}

// Elsewhere the kernel ignores the address that a call gives.
PROBE_INLINE bool takes_address(const struct transfer *transfer)
{
	return transfer->kind == CHANNEL_UDP || transfer->kind == CHANNEL_UNIX_DATAGRAMS ||
	       transfer->op == TRANSFER_connect;
}

__noinline int transfer_read_header(struct transfer *transfer, __u64 header, int is_32_bit)
{
	if (!transfer || !takes_address(transfer))
		return 0;
	__u32 words[3];
	bpf_probe_read_user(words, sizeof(words), (void *)header);
	transfer->given = is_32_bit ? words[0] : words[0] | (__u64)words[1] << 32;
	transfer->given_bytes = words[is_32_bit ? 1 : 2];
	return 0;
}

__noinline int transfer_end(struct transfer *transfer, __s64 result)
{
	enum {
		OPEN_NON_BLOCKING = 04000
	};
	if (!transfer || !transfer->kind)
		return false;
	transfer->result = result;
	if (result < 0 && transfer->op != TRANSFER_send && transfer->op != TRANSFER_connect)
		transfer->given = 0;
	if (result == RESULT_TRY_AGAIN &&
	    (transfer->never_waits || MEMBER_AT(transfer->file, file, f_flags) & OPEN_NON_BLOCKING))
		transfer->kind = CHANNEL_NONE;
	return transfer->kind;
}

__noinline int transfer_read_message(struct transfer_call *state, __u32 index)
{
	if (!state)
		return 0;
	const struct message_list *list = &state->messages;
	struct transfer *transfer = &state->sides[0];
	__u64 header = list->headers + (__u64)index * (list->is_32_bit ? 32 : 64);
	transfer_read_header(transfer, header, (int)list->is_32_bit);
	if (transfer->op != TRANSFER_send)
		take_address_length(transfer, list->room_bytes, transfer->given_bytes);
	transfer->result = read_user_number(header + (list->is_32_bit ? 28 : 56));
	return 0;
}

__noinline int transfer_write_message(struct transfer_call *state, __u32 index)
{
	struct ring *ring = hold_ring();
	if (!state || !ring)
		return 1;
	transfer_read_message(state, index);
	const struct transfer *transfer = &state->sides[0];
	bool is_network = channel_is_network(transfer->kind);
	int has_names = !is_network && ipc_has_names(transfer);
	struct reservation reserved;
	struct record *record =
	        record_begin(ring, is_network ? RECORD_NETWORK : RECORD_IPC,
	                     is_network ? sizeof(struct network_record) : ipc_record_bytes(has_names), &reserved);
	if (!record)
		return 0;
	record->tid = bpf_get_current_pid_tgid();
	record->detail = 0;
	if (is_network)
		network_describe(transfer, (void *)record);
	else
		ipc_describe(transfer, (void *)record, has_names);
	record_end(record, &reserved);
	return 0;
}

static long write_later_message(__u32 index, struct transfer_call **state)
{
	return transfer_write_message(*state, index + 1) ? 1 : 0;
}

PROBE_INLINE int begin_both(struct transfer_call *state, __u64 in_fd, __u64 out_fd, __u32 flags)
{
	return transfer_begin(&state->sides[0], file_at(in_fd), TRANSFER_receive, flags | MESSAGE_DONT_WAIT) |
	       transfer_begin(&state->sides[1], file_at(out_fd), TRANSFER_send, MESSAGE_DONT_WAIT);
}

PROBE_INLINE void give_address(struct transfer *transfer, __u64 address, __u32 bytes)
{
	transfer->given = takes_address(transfer) ? address : 0;
	transfer->given_bytes = bytes;
}

// Not 0 if the call is on a socket or pipe. For a receive, `given_bytes` is the room for the address.
PROBE_INLINE int begin_call(struct transfer_call *state, const struct call *call)
{
	enum {
		MODE_WRITE = 2
	};
	const __u64 *arguments = call->arguments;
	struct transfer *first = &state->sides[0];
	state->sides[0].kind = state->sides[1].kind = CHANNEL_NONE;
	__u32 op = TRANSFER_receive, flags = 0;
	switch (call->id) {
	case CALL_sendfile:
	case CALL_sendfile64:
		return begin_both(state, arguments[1], arguments[0], 0);
	case CALL_splice:
		return begin_both(state, arguments[0], arguments[2], 0);
	case CALL_tee:
		return begin_both(state, arguments[0], arguments[1], MESSAGE_PEEK);
	case CALL_vmsplice:
		op = MEMBER_AT(file_at(arguments[0]), file, f_mode) & MODE_WRITE ? TRANSFER_send : TRANSFER_receive;
		break;
	case CALL_write:
	case CALL_writev:
	case CALL_pwritev2:
		op = TRANSFER_send;
		break;
	case CALL_read:
	case CALL_readv:
	case CALL_preadv2:
		break;
	case CALL_sendto:
	case CALL_sendmmsg:
		op = TRANSFER_send;
		__attribute__((fallthrough));
	case CALL_recvfrom:
	case CALL_recvmmsg:
		flags = arguments[3];
		break;
	case CALL_sendmsg:
		op = TRANSFER_send;
		__attribute__((fallthrough));
	case CALL_recvmsg:
		flags = arguments[2];
		break;
	case CALL_connect:
		op = TRANSFER_connect;
		break;
	case CALL_accept:
	case CALL_accept4:
		op = TRANSFER_accept;
		break;
	default:
		return CHANNEL_NONE;
	}
	if (!transfer_begin(first, file_at(arguments[0]), op, flags))
		return CHANNEL_NONE;
	if (call->id == CALL_connect)
		give_address(first, arguments[1], arguments[2]);
	else if (call->id == CALL_sendto)
		give_address(first, arguments[4], arguments[5]);
	else if (call->id == CALL_recvfrom && arguments[4])
		give_address(first, arguments[4], read_user_number(arguments[5]));
	else if (call->id == CALL_sendmsg || call->id == CALL_recvmsg || call->id == CALL_sendmmsg ||
	         call->id == CALL_recvmmsg)
		transfer_read_header(first, arguments[1], call->is_32_bit);
	return true;
}

SEC("tp_btf/sys_enter")
int transfers_enter(__u64 *context)
{
	struct call call;
	if (!call_read(&call, context, CALLS_TRANSFER | CALLS_SOCKET))
		return 0;
	struct transfer_call *state = call_state_begin(&transfers_calls, &call);
	if (state && begin_call(state, &call))
		state->sides[0].start_ns = state->sides[1].start_ns = bpf_ktime_get_boot_ns();
	return 0;
}

// A call that seccomp traps has an exit without an entry too, and its own number for a result.
PROBE_INLINE bool began_before_recording(const struct call *call, const __u64 *context)
{
	const struct task_struct___filtered *task = (void *)call->task;
	if (bpf_task_storage_get(&transfers_calls, call->task, NULL, 0))
		return false;
	return (int)context[1] != system_call_number((void *)context[0]) || !bpf_core_field_exists(task->seccomp) ||
	       !task->seccomp.mode;
}

// Reads what a call that succeeded has stored in its caller's memory.
PROBE_INLINE void read_results(struct transfer_call *state, const struct call *call)
{
	struct transfer *first = &state->sides[0];
	if (first->op == TRANSFER_accept) {
		turn_to_accepted(first, first->result);
	} else if (call->id == CALL_recvfrom && first->given) {
		take_address_length(first, first->given_bytes, read_user_number(call->arguments[5]));
	} else if (call->id == CALL_recvmsg && first->given) {
		take_address_length(first, first->given_bytes,
		                    read_user_number(call->arguments[1] + (call->is_32_bit ? 4 : 8)));
	} else if ((call->id == CALL_sendmmsg || call->id == CALL_recvmmsg) && first->result) {
		state->messages =
		        (struct message_list){call->arguments[1], first->result, call->is_32_bit, first->given_bytes};
		transfer_read_message(state, 0);
	}
}

SEC("tp_btf/sys_exit")
int transfers_exit(__u64 *context)
{
	struct call call;
	if (!call_read(&call, context, CALLS_TRANSFER | CALLS_SOCKET))
		return 0;
	struct transfer_call *state = call_state_end(&transfers_calls, &call);
	if (!state && began_before_recording(&call, context) && call_state_begin(&transfers_calls, &call) &&
	    (state = call_state_end(&transfers_calls, &call)))
		begin_call(state, &call);
	if (!state || !(state->sides[0].kind | state->sides[1].kind))
		return 0;
	struct transfer *first = &state->sides[0];
	__s64 result = call_result(context, call.is_32_bit);
	if (!(transfer_end(first, result) | transfer_end(&state->sides[1], result)))
		return 0;
	state->messages.count = 0;
	if (result >= 0)
		read_results(state, &call);
	emit_sides(context, state);
	if (state->messages.count > 1) {
		first->continues = true;
		struct transfer_call *shared = state;
		bpf_loop(at_most(state->messages.count, MOST_MESSAGES) - 1, write_later_message, &shared, 0);
	}
	return 0;
}

// Writes out the calls that are under way, as records without stacks.
SEC("iter/task")
int transfers_list(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct transfers_calls_slot *slot = task ? bpf_task_storage_get(&transfers_calls, task, NULL, 0) : NULL;
	if (!slot || slot->open_call == CALL_OTHER || task->exit_state)
		return 0;
	struct transfer transfer = slot->state.sides[slot->state.sides[0].kind ? 0 : 1];
	transfer.given = 0; // it is in another process's memory
	union transfer_listing listing = {.ipc.transfer.head = {.tid = task->pid, .detail = 1}};
	if (channel_is_network(transfer.kind))
		network_describe(&transfer, &listing.network);
	else if (transfer.kind)
		ipc_describe(&transfer, &listing.ipc, true);
	if (transfer.kind)
		bpf_seq_write(context->meta->seq, &listing, sizeof(listing));
	return 0;
}
