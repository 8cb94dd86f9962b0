// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Reads the kernel's structures through addresses that the verifier knows nothing of. Unlike BPF_CORE_READ, each read
// is a plain load on the kernels that allow one. What cannot be read is 0.
#pragma once

#include "record/probe/stack.h"

#define KERNEL_MEMBER(pointer, member) ((typeof((pointer)->member))read_kernel_word((__u64) & (pointer)->member))

// The same, by an address that is a number.
#define MEMBER_AT(address, type, member) KERNEL_MEMBER((const struct type *)(address), member)

// The first word of a member of any type.
#define KERNEL_WORD(address, type, member) read_kernel_word((address) + bpf_core_field_offset(struct type, member))

// 0 for NULL.
PROBE_INLINE __u64 address_of(const void *pointer)
{
	struct ring *ring = hold_ring();
	return ring ? as_number(ring, pointer) : 0;
}
