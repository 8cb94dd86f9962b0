// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The addresses of sockets, and what TCP does for them.
//
// Much of that happens in interrupts, on top of any thread. So each socket has an owner: the thread that last used it.
#include <bpf/bpf_endian.h>

#include "record/probe/records/network.h"
#include "record/probe/transfer.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

// Where this has `err`, the tracepoint also reports the attempts that failed.
struct trace_event_raw_tcp_retransmit_skb {
	int err;
};

#pragma clang attribute pop

struct socket_owner {
	__u64 start_ns;   // of the thread, which tells it from a later one with its id
	__u64 connect_ns; // when the handshake began, or 0
	__u32 tid;
};

// By a socket's address, and for a listener also by listener_key. Each new socket resets the entry for its address.
TABLE(network_owners, struct socket_owner);

PROBE_INLINE __u16 local_port_of(__u64 sock)
{
	// A socket that closes gives up the first of these.
	__u16 port = MEMBER_AT(sock, sock_common, skc_num);
	return port ? port : bpf_ntohs(MEMBER_AT(sock, inet_sock, inet_sport));
}

PROBE_INLINE void set_ipv4(struct endpoint *endpoint, __u32 address)
{
	endpoint->address[0] = endpoint->address[1] = 0;
	endpoint->address[2] = bpf_htonl(0xffff);
	endpoint->address[3] = address;
}

PROBE_INLINE void set_ipv6(struct endpoint *endpoint, __u64 address)
{
	bpf_probe_read_kernel(endpoint->address, sizeof(endpoint->address), (void *)address);
}

__noinline int network_read_endpoints(__u64 sock, struct network_record *record)
{
	if (!record)
		return 0;
	record->local.port = local_port_of(sock);
	record->remote.port = bpf_ntohs(MEMBER_AT(sock, sock_common, skc_dport));
	if (bpf_core_field_exists(struct sock_common, skc_v6_daddr) &&
	    MEMBER_AT(sock, sock_common, skc_family) == FAMILY_INET6) {
		set_ipv6(&record->local, sock + bpf_core_field_offset(struct sock_common, skc_v6_rcv_saddr));
		set_ipv6(&record->remote, sock + bpf_core_field_offset(struct sock_common, skc_v6_daddr));
	} else {
		set_ipv4(&record->local, MEMBER_AT(sock, sock_common, skc_rcv_saddr));
		set_ipv4(&record->remote, MEMBER_AT(sock, sock_common, skc_daddr));
	}
	return 0;
}

__noinline int network_describe(const struct transfer *transfer, struct network_record *record)
{
	if (!transfer || !record)
		return 0;
	describe_transfer(transfer, &record->transfer);
	__u64 bytes = at_most(transfer->given_bytes, sizeof(record->given));
	if (transfer->given && !bpf_probe_read_user(record->given, bytes, (void *)transfer->given))
		record->transfer.given_bytes = bytes;
	return network_read_endpoints(sock_of(transfer->file), record);
}

// All that a connection knows of its listener before it is accepted. No kernel address has the top bit clear.
PROBE_INLINE __u64 listener_key(__u64 sock, bool any_address)
{
	__u64 address = any_address ? 0 : MEMBER_AT(sock, sock_common, skc_rcv_saddr);
	return check_add(check_add(1, KERNEL_WORD(sock, sock_common, skc_net)), address << 16 | local_port_of(sock)) >>
	       1;
}

PROBE_INLINE void set_owner(__u64 key, const struct socket_owner *owner, __u64 how)
{
	if (owner)
		table_put(&network_owners, key, owner, how, RECORD_TCP);
	else
		bpf_map_delete_elem(&network_owners, &key);
}

PROBE_INLINE struct socket_owner *find_owner(__u64 key)
{
	return bpf_map_lookup_elem(&network_owners, &key);
}

PROBE_INLINE void give_socket(__u64 sock, const struct task_struct *task, __u64 connect_ns, __u64 how)
{
	struct socket_owner owner = {task->start_boottime, connect_ns, task->pid};
	const struct socket_owner *recorded = in_scope(task) ? &owner : NULL;
	set_owner(sock, recorded, how);
	if (MEMBER_AT(sock, sock_common, skc_state) == BPF_TCP_LISTEN)
		set_owner(listener_key(sock, false), recorded, how);
}

// Closing is the last that is heard of a socket, so an owner from after that would stay for ever.
PROBE_INLINE bool is_closed(__u64 sock)
{
	return MEMBER_AT(sock, sock_common, skc_state) == BPF_TCP_CLOSE;
}

__noinline int network_claim(__u64 sock)
{
	if (!SOURCE_IS_ON(network) || is_closed(sock))
		return 0;
	const struct task_struct *task = bpf_get_current_task_btf();
	const struct socket_owner *owner = find_owner(sock);
	if (!owner || owner->tid != (__u32)task->pid || owner->start_ns != task->start_boottime)
		give_socket(sock, task, owner ? owner->connect_ns : 0, BPF_ANY);
	return 0;
}

// `ends` has the addresses, if they are not the socket's own.
PROBE_INLINE int record_tcp(void *context, __u64 sock, __u64 ends, enum transfer_op op, __s64 result)
{
	const struct socket_owner *found = find_owner(sock);
	struct ring *ring = hold_ring();
	if (!ring || (config.scoped && !found))
		return 0;
	struct socket_owner owner = found ? *found : (struct socket_owner){};
	bool has_stack = ring->interrupt || owner.tid == (__u32)bpf_get_current_pid_tgid();
	struct emission out;
	struct tcp_record *record =
	        emit_begin(&out, context, RECORD_TCP, sizeof(*record), WANTS_STACKS(network) && has_stack);
	if (!record)
		return 0;
	struct transfer_record *transfer = &record->network.transfer;
	__u64 start_ns = op == TRANSFER_establish ? owner.connect_ns : transfer->head.time_ns;
	describe_transfer(&(struct transfer){start_ns, result, .op = op, .kind = CHANNEL_TCP}, transfer);
	record->owner_tid = owner.tid;
	record->owner_start_ns = owner.start_ns;
	network_read_endpoints(ends, &record->network);
	emit_end(&out);
	return 0;
}

// Settles the owner, and returns the enum transfer_op to record or -1.
__noinline int network_follow_state(__u64 sock, int before, int after)
{
	if (!SOURCE_IS_ON(network))
		return -1;
	const struct task_struct *task = bpf_get_current_task_btf();
	switch (after) {
	case BPF_TCP_SYN_SENT:
		give_socket(sock, task, bpf_ktime_get_boot_ns(), BPF_ANY);
		return -1;
	case BPF_TCP_LISTEN:
		give_socket(sock, task, 0, BPF_ANY);
		return TRANSFER_listen;
	case BPF_TCP_SYN_RECV:
		if (before == BPF_TCP_LISTEN) {
			const struct socket_owner *listener = find_owner(listener_key(sock, false));
			set_owner(sock, listener ? listener : find_owner(listener_key(sock, true)), BPF_ANY);
		}
		return -1;
	case BPF_TCP_ESTABLISHED:
		return before == BPF_TCP_SYN_SENT ? TRANSFER_establish : -1;
	case BPF_TCP_FIN_WAIT1:
	case BPF_TCP_LAST_ACK:
		if (!(task->flags & PF_KTHREAD))
			network_claim(sock);
		return TRANSFER_shutdown;
	case BPF_TCP_CLOSE_WAIT:
		return TRANSFER_hangup;
	case BPF_TCP_CLOSE:
		if (before == BPF_TCP_LISTEN)
			set_owner(listener_key(sock, false), NULL, 0);
		return TRANSFER_close;
	default:
		return -1;
	}
}

SEC("tp_btf/inet_sock_set_state")
int network_state(__u64 *context)
{
	__u64 sock = address_of((void *)context[0]);
	int before = (int)context[1], after = (int)context[2];
	if (before == after || MEMBER_AT(sock, sock, sk_protocol) != PROTOCOL_TCP)
		return 0;
	int op = network_follow_state(sock, before, after);
	if (op >= 0)
		record_tcp(context, sock, sock, op, after == BPF_TCP_CLOSE ? -MEMBER_AT(sock, sock, sk_err) : 0);
	if (after == BPF_TCP_CLOSE)
		set_owner(sock, NULL, 0);
	return 0;
}

SEC("tp_btf/tcp_retransmit_skb")
int network_retransmit(volatile __u64 *context)
{
	if (bpf_core_field_exists(struct trace_event_raw_tcp_retransmit_skb, err) && (int)context[2])
		return 0;
	__u64 sock = address_of((void *)context[0]);
	return record_tcp((void *)context, sock, sock, TRANSFER_retransmit, ((const struct sk_buff *)context[1])->len);
}

SEC("tp_btf/tcp_retransmit_synack")
int network_retransmit_reply(__u64 *context)
{
	return record_tcp(context, address_of((void *)context[0]), address_of((void *)context[1]), TRANSFER_retransmit,
	                  0);
}

// Gives the sockets that are open already to a process that holds them.
SEC("iter/task_file")
int network_list(__u64 *context)
{
	const struct task_struct *task = (void *)context[1];
	__u64 file = address_of((void *)context[3]);
	if (task && file && in_scope(task) && channel_of(file) == CHANNEL_TCP && !is_closed(sock_of(file)))
		give_socket(sock_of(file), task, 0, BPF_NOEXIST);
	return 0;
}
