// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The ends of pipes and unix sockets, and signals.
#include "record/probe/records/network.h"
#include "record/probe/transfer.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct signal_struct___dumping {
	void *core_state;
};

#pragma clang attribute pop

enum {
	FAMILY_BYTES = 2 // come before the name in a sockaddr_un
};

PROBE_INLINE __u64 inode_of_file(__u64 file)
{
	return (__u64)MEMBER_AT(file, file, f_inode);
}

PROBE_INLINE __u64 unix_name_of(__u64 sock)
{
	return sock ? (__u64)MEMBER_AT(sock, unix_sock, addr) : 0;
}

__noinline int ipc_has_names(const struct transfer *transfer)
{
	if (!transfer || transfer->kind == CHANNEL_PIPE || !bpf_core_type_exists(struct unix_sock))
		return false;
	__u64 sock = sock_of(transfer->file);
	return transfer->given || unix_name_of(sock) || unix_name_of((__u64)MEMBER_AT(sock, unix_sock, peer));
}

PROBE_INLINE __u8 read_unix_name(__u64 sock, char *to)
{
	__u64 name = unix_name_of(sock);
	if (!name)
		return 0;
	__u64 bytes = at_most(MEMBER_AT(name, unix_address, len) - FAMILY_BYTES, UNIX_NAME_BYTES);
	name += bpf_core_field_offset(struct unix_address, name) + FAMILY_BYTES;
	return bpf_probe_read_kernel(to, bytes, (void *)name) ? 0 : bytes;
}

PROBE_INLINE void read_unix_names(const struct transfer *transfer, struct ipc_record *record)
{
	record->local_bytes = read_unix_name(record->sock, record->local);
	// A connection's peer has the name that its listener gave itself, however the caller spelled it.
	bool is_connected = transfer->op == TRANSFER_connect && record->peer_sock;
	if (!transfer->given || transfer->given_bytes <= FAMILY_BYTES || is_connected) {
		record->remote_bytes = read_unix_name(record->peer_sock, record->remote);
		return;
	}
	__u64 bytes = at_most(transfer->given_bytes - FAMILY_BYTES, UNIX_NAME_BYTES);
	if (!bpf_probe_read_user(record->remote, bytes, (void *)transfer->given + FAMILY_BYTES))
		record->transfer.given_bytes = record->remote_bytes = bytes;
}

PROBE_INLINE void describe_unix(const struct transfer *transfer, struct ipc_record *record)
{
	__u64 sock = sock_of(transfer->file), peer = (__u64)MEMBER_AT(sock, unix_sock, peer);
	__u64 peer_socket = peer ? (__u64)MEMBER_AT(peer, sock, sk_socket) : 0;
	if (peer_socket)
		record->peer_inode =
		        MEMBER_AT(inode_of_file((__u64)MEMBER_AT(peer_socket, socket, file)), inode, i_ino);
	record->sock = sock;
	record->peer_sock = peer;
	record->is_empty = !MEMBER_AT(sock, sock, sk_receive_queue.qlen);
	if (record->transfer.has_names) {
		record->realm = MEMBER_AT(KERNEL_WORD(sock, sock_common, skc_net), net, ns.inum);
		read_unix_names(transfer, record);
	}
}

__noinline int ipc_describe(const struct transfer *transfer, struct ipc_record *record, int with_names)
{
	if (!transfer || !record)
		return 0;
	describe_transfer(transfer, &record->transfer);
	record->transfer.has_names = with_names;
	record->inode = MEMBER_AT(inode_of_file(transfer->file), inode, i_ino);
	record->peer_inode = record->sock = record->peer_sock = 0;
	record->path_key = transfer->path_key;
	record->realm = record->local_bytes = record->remote_bytes = 0;
	if (transfer->kind == CHANNEL_PIPE) {
		const void *pipe = MEMBER_AT(transfer->file, file, private_data);
		record->is_empty = MEMBER_AT(pipe, pipe_inode_info, head) == MEMBER_AT(pipe, pipe_inode_info, tail);
		record->realm = named_pipe_device(transfer->file);
	} else if (bpf_core_type_exists(struct unix_sock)) {
		describe_unix(transfer, record);
	}
	return 0;
}

PROBE_INLINE int record_signal(void *context, int number, const struct task_struct *target, enum signal_fate fate)
{
	struct ring *ring = hold_ring();
	if (!ring)
		return 0;
	bool from_interrupt = ring->interrupt, by_recorded = !from_interrupt && in_scope(bpf_get_current_task_btf());
	bool to_recorded = in_scope(target);
	if (!by_recorded && !to_recorded)
		return 0;
	struct emission out;
	struct signal_record *record = emit_begin(&out, context, RECORD_SIGNAL, sizeof(*record),
	                                          WANTS_STACKS(ipc) && (by_recorded || from_interrupt));
	if (!record)
		return 0;
	record->head.detail = number;
	record->target_tid = to_recorded ? target->pid : TID_OUTSIDE;
	record->target_tgid = target->tgid;
	record->fate = fate;
	record->from_interrupt = from_interrupt;
	emit_end(&out);
	return 0;
}

SEC("tp_btf/signal_generate")
int ipc_signal_sent(__u64 *context)
{
	return record_signal(context, (int)context[0], (void *)context[2], context[4]);
}

// A process that ends has each of its threads take SIGKILL. That stands for the signal which killed it, if any did.
SEC("tp_btf/signal_deliver")
int ipc_signal_taken(__u64 *context)
{
	enum {
		KILL = 9,
		SIGNAL_MASK = 0x7f
	};
	const struct task_struct *task = bpf_get_current_task_btf();
	int number = (int)context[0];
	if (number == KILL) {
		bool was_killed = task->signal->flags & SIGNAL_GROUP_EXIT && task->pid == task->tgid &&
		                  !MEMBER_AT(address_of(task->signal), signal_struct___dumping, core_state);
		number = was_killed ? task->signal->group_exit_code & SIGNAL_MASK : 0;
	}
	return number ? record_signal(context, number, task, SIGNAL_TAKEN) : 0;
}
