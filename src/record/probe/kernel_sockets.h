// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The part of probe/kernel.h that is about sockets and pipes.
#pragma once

#include "record/probe/kernel.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct net {
	struct ns_common ns;
};

typedef struct {
	struct net *net;
} possible_net_t;

struct in6_addr {
};

struct sock_common {
	__u32 skc_daddr, skc_rcv_saddr;
	__u16 skc_dport, skc_num, skc_family;
	__u8 skc_state;
	possible_net_t skc_net;
	struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
};

struct sk_buff {
	unsigned int len;
};

struct sk_buff_head {
	__u32 qlen;
};

// Each kind of socket starts with this, and this with a struct sock_common.
struct sock {
	struct sk_buff_head sk_receive_queue;
	__u16 sk_type, sk_protocol;
	int sk_err;
	struct socket *sk_socket;
};

struct socket {
	struct file *file;
	struct sock *sk;
};

struct inet_sock {
	__u16 inet_sport;
};

struct sockaddr_un {
};

struct unix_address {
	int len;
	struct sockaddr_un name[];
};

struct unix_sock {
	struct unix_address *addr;
	struct sock *peer;
};

struct pipe_inode_info {
	unsigned int head, tail;
};

#pragma clang attribute pop

enum {
	FAMILY_UNIX = 1,
	FAMILY_INET = 2,
	FAMILY_INET6 = 10,
	SOCKET_STREAM = 1,
	SOCKET_DATAGRAMS = 2,
	PROTOCOL_TCP = 6,
	PROTOCOL_UDP = 17,
	PROTOCOL_MULTIPATH_TCP = 262
};
