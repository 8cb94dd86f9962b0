// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Follows system calls on sockets and pipes, for `network` and `ipc`. Older kernels have no
// tracepoints for the bytes that pass, so each record is made from a call's result, as it ends.
#include "record/probe/records/network.h"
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

PROBE_INLINE void transfers_forget_call(struct task_struct *task)
{
	call_state_forget(&transfers_calls, task);
}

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

// Only at a system call's entry: the other programs' stacks have no room for it.
__noinline int transfer_name(struct transfer *transfer)
{
	if (SOURCE_IS_ON(ipc) && transfer && named_pipe_device(transfer->file))
		transfer->path_key = name_file((void *)transfer->file);
	return 0;
}

PROBE_INLINE enum record_kind record_kind_of(const struct transfer *transfer)
{
	return channel_is_network(transfer->kind) ? RECORD_NETWORK : RECORD_IPC;
}

__noinline int transfer_arrange(struct transfer_call *state)
{
	if (!state)
		return 0;
	if (!state->sides[0].kind) {
		state->sides[0] = state->sides[1];
		state->sides[1].kind = CHANNEL_NONE;
	}
	return record_kind_of(&state->sides[0]);
}

PROBE_INLINE bool side_wants_stack(const struct transfer *side)
{
	return side->kind && (channel_is_network(side->kind) ? WANTS_STACKS(network) : WANTS_STACKS(ipc));
}

__noinline int transfer_wants_stack(const struct transfer_call *state)
{
	return state && (side_wants_stack(&state->sides[0]) || side_wants_stack(&state->sides[1]));
}

__noinline int transfer_bytes(const struct transfer *transfer)
{
	if (!transfer || channel_is_network(transfer->kind))
		return sizeof(struct network_record);
	return (int)ipc_record_bytes(ipc_has_names(transfer));
}

__noinline int transfer_describe(const struct transfer *transfer, union transfer_description *record, __u32 bytes)
{
	if (!transfer || !record)
		return 0;
	if (channel_is_network(transfer->kind))
		return network_describe(transfer, &record->network);
	return ipc_describe(transfer, &record->ipc, bytes == sizeof(record->ipc));
}

__noinline int transfer_write_later(struct transfer *transfer, __u32 place)
{
	struct ring *ring = hold_ring();
	if (!transfer || !ring)
		return 0;
	transfer->place = place;
	__u32 bytes = transfer_bytes(transfer);
	struct reservation reserved;
	struct record *record = record_begin(ring, record_kind_of(transfer), bytes, &reserved);
	if (!record)
		return 0;
	record->tid = bpf_get_current_pid_tgid();
	transfer_describe(transfer, (void *)record, bytes);
	record_end(record, &reserved);
	return 0;
}

__noinline int transfer_read_message(struct transfer_call *state, __u32 index)
{
	if (!state)
		return 0;
	struct transfer *transfer = &state->sides[0];
	__u64 header = state->arguments[1] + (__u64)index * (state->is_32_bit ? 32 : 64);
	transfer_read_header(transfer, header, (int)state->is_32_bit);
	if (transfer->op != TRANSFER_send)
		take_address_length(transfer, state->room_bytes, transfer->given_bytes);
	transfer->result = read_user_number(header + (state->is_32_bit ? 28 : 56));
	return 0;
}

// Where the first record was lost, the others stand alone.
static long write_later_message(__u32 index, struct transfer_call **state)
{
	enum transfer_place place = (*state)->has_first ? PLACE_LATER_MESSAGE : PLACE_FIRST;
	transfer_read_message(*state, index + 1);
	transfer_write_later(&(*state)->sides[0], place);
	return 0;
}

__noinline int transfer_write_rest(struct transfer_call *state)
{
	if (!state)
		return 0;
	if (state->sides[1].kind)
		transfer_write_later(&state->sides[1], state->has_first ? PLACE_SECOND_SIDE : PLACE_FIRST);
	struct transfer_call *shared = state;
	if (state->message_count > 1)
		bpf_loop(at_most(state->message_count, MOST_MESSAGES) - 1, write_later_message, &shared, 0);
	return 0;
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
__noinline int transfer_begin_call(struct transfer_call *state)
{
	enum {
		MODE_WRITE = 2
	};
	if (!state)
		return CHANNEL_NONE;
	const __u64 *arguments = state->arguments;
	struct transfer *first = &state->sides[0];
	state->sides[0].kind = state->sides[1].kind = CHANNEL_NONE;
	state->message_count = 0;
	__u32 op = TRANSFER_receive, flags = 0;
	switch (state->id) {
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
	if (state->id == CALL_connect)
		give_address(first, arguments[1], arguments[2]);
	else if (state->id == CALL_sendto)
		give_address(first, arguments[4], arguments[5]);
	else if (state->id == CALL_recvfrom && arguments[4])
		give_address(first, arguments[4], read_user_number(arguments[5]));
	else if (state->id == CALL_sendmsg || state->id == CALL_recvmsg || state->id == CALL_sendmmsg ||
	         state->id == CALL_recvmmsg)
		transfer_read_header(first, arguments[1], (int)state->is_32_bit);
	return true;
}

PROBE_INLINE int begin_transfers(struct transfer_call *state, const struct call *call)
{
	__builtin_memcpy(state->arguments, call->arguments, sizeof(state->arguments));
	state->id = call->id;
	state->is_32_bit = call->is_32_bit;
	return transfer_begin_call(state);
}

SEC("tp_btf/sys_enter")
int transfers_enter(__u64 *context)
{
	struct call call;
	if (!call_read(&call, context, CALLS_TRANSFER | CALLS_SOCKET))
		return 0;
	struct transfer_call *state = call_state_begin(&transfers_calls, &call);
	if (!state || !begin_transfers(state, &call))
		return 0;
	if (state->sides[0].kind == CHANNEL_PIPE)
		transfer_name(&state->sides[0]);
	if (state->sides[1].kind == CHANNEL_PIPE)
		transfer_name(&state->sides[1]);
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

// Reads what a call has stored in its caller's memory. Not 0 if there is something to record.
__noinline int transfer_end_call(struct transfer_call *state, __s64 result)
{
	if (!state || !(transfer_end(&state->sides[0], result) | transfer_end(&state->sides[1], result)))
		return false;
	struct transfer *first = &state->sides[0];
	if (result < 0)
		return true;
	if (first->op == TRANSFER_accept) {
		turn_to_accepted(first, result);
	} else if (state->id == CALL_recvfrom && first->given) {
		take_address_length(first, first->given_bytes, read_user_number(state->arguments[5]));
	} else if (state->id == CALL_recvmsg && first->given) {
		take_address_length(first, first->given_bytes,
		                    read_user_number(state->arguments[1] + (state->is_32_bit ? 4 : 8)));
	} else if ((state->id == CALL_sendmmsg || state->id == CALL_recvmmsg) && result) {
		state->message_count = result;
		state->room_bytes = first->given_bytes;
		transfer_read_message(state, 0);
	}
	return true;
}

// The thread's state, if its call is to be recorded.
PROBE_INLINE struct transfer_call *end_transfers(__u64 *context)
{
	struct call call;
	if (!call_read(&call, context, CALLS_TRANSFER | CALLS_SOCKET))
		return NULL;
	struct transfer_call *state = call_state_end(&transfers_calls, &call);
	if (!state && began_before_recording(&call, context) && call_state_begin(&transfers_calls, &call) &&
	    (state = call_state_end(&transfers_calls, &call)))
		begin_transfers(state, &call);
	if (!state || !(state->sides[0].kind | state->sides[1].kind))
		return NULL;
	return transfer_end_call(state, call_result(context, call.is_32_bit)) ? state : NULL;
}

SEC("tp_btf/sys_exit")
int transfers_exit(__u64 *context)
{
	struct transfer_call *state = end_transfers(context);
	if (state)
		emit_transfers(state);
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
	struct transfer_space *space = transfer_space();
	if (!transfer.kind || !space)
		return 0;
	union transfer_description *listing = &space->listing;
	transfer_describe(&transfer, listing, sizeof(*listing));
	listing->transfer.head = (struct record){.tid = task->pid, .detail = 1};
	bpf_seq_write(context->meta->seq, listing, sizeof(*listing));
	return 0;
}
