// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Finds the mapping that an address lies in, by walking the address space's maple tree.
//
// bpf_find_vma would take a lock: it fails while another thread maps memory, and with interrupts off it costs an
// interrupt to let go. This takes none, and checks what it finds.
#pragma once

#include "record/probe/file_name.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct vm_area_struct___area {
	unsigned long vm_start, vm_end, vm_pgoff;
	struct mm_struct *vm_mm;
	struct file *vm_file;
};

struct maple_tree___area {
	void *ma_root;
};

struct mm_struct___area {
	struct maple_tree___area mm_mt;
};

struct maple_range_64___area {
	unsigned long pivot[15];
	void *slot[16];
};

struct maple_arange_64___area {
	unsigned long pivot[9];
	void *slot[10];
};

#pragma clang attribute pop

#define AREA_WORD(area, member) KERNEL_WORD(area, vm_area_struct___area, member)

// A link to a node has the node's type in its low byte.
enum {
	MAPLE_LEAF = 1,
	MAPLE_WITH_GAPS = 3,
	MAPLE_MOST_PIVOTS = 15,
	MAPLE_MOST_LEVELS = 8
};

PROBE_INLINE __u64 maple_type(__u64 link)
{
	return link >> 3 & 15;
}

// Slot `i` of a node has the addresses up to pivot `i`, and the last has the rest.
__noinline __u64 maple_slot_for(__u64 pivots, __u64 slots, __u64 address)
{
	__u64 at = 0;
	for (; at < MAPLE_MOST_PIVOTS && pivots + at * sizeof(__u64) < slots; at++) {
		__u64 pivot = read_kernel_word(pivots + at * sizeof(__u64));
		if (pivot >= address || (at && !pivot))
			break;
	}
	return read_kernel_word(slots + at * sizeof(__u64));
}

// The address of its vm_area_struct, or 0.
__noinline __u64 find_area(__u64 mm, __u64 address)
{
	if (!bpf_core_type_exists(struct maple_range_64___area) ||
	    !bpf_core_type_exists(struct maple_arange_64___area) ||
	    !bpf_core_field_exists(((struct mm_struct___area *)0)->mm_mt))
		return 0;
	__u64 link = KERNEL_WORD(mm, mm_struct___area, mm_mt.ma_root);
	for (int level = 0; level < MAPLE_MOST_LEVELS && link; level++) {
		__u64 type = maple_type(link), node = link & ~0xffULL;
		if (type == MAPLE_WITH_GAPS)
			link = maple_slot_for(node + bpf_core_field_offset(struct maple_arange_64___area, pivot),
			                      node + bpf_core_field_offset(struct maple_arange_64___area, slot),
			                      address);
		else
			link = maple_slot_for(node + bpf_core_field_offset(struct maple_range_64___area, pivot),
			                      node + bpf_core_field_offset(struct maple_range_64___area, slot),
			                      address);
		if (type == MAPLE_LEAF)
			break;
	}
	bool is_right = link && AREA_WORD(link, vm_mm) == mm && AREA_WORD(link, vm_start) <= address &&
	                address < AREA_WORD(link, vm_end);
	return is_right ? link : 0;
}
