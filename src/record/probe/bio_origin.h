// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What a bio is for. The block layer is not told, so this goes by the bio's first page and by what waits for it.
// Neither is sure to be what it is read as: a pointer counts only if what it leads to points back.
#pragma once

#include <asm/unistd_64.h>

#include "record/probe/call.h"
#include "record/probe/file_name.h"
#include "record/probe/kernel_block.h"
#include "record/probe/records/disk.h"

struct bio_origin {
	__u64 inode, stretch;
	__u32 kind; // enum disk_kind
	__u32 is_raw;
};

PROBE_INLINE enum disk_op disk_op_of(__u32 flags, __u32 size_bytes)
{
	enum {
		READ = 0,
		WRITE = 1,
		FLUSH = 2,
		DISCARD = 3,
		SECURE_ERASE = 5,
		WRITE_ZEROES = 9
	};
	__u32 op = flags & 0xff;
	if (op == READ)
		return DISK_READ;
	if (op == WRITE || op == bpf_core_enum_value(enum req_op, REQ_OP_ZONE_APPEND))
		return size_bytes ? DISK_WRITE : DISK_FLUSH;
	if (op == DISCARD || op == SECURE_ERASE)
		return DISK_DISCARD;
	return op == FLUSH ? DISK_FLUSH : op == WRITE_ZEROES ? DISK_ZERO : DISK_OTHER;
}

// Write-back is charged to whoever last dirtied a page in the same 16 MiB of the file.
PROBE_INLINE __u64 stretch_of(__u64 mapping, __u64 inode_number, __u64 page_index)
{
	return check_add(check_add(check_add(1, mapping), inode_number), page_index >> 12) | 1;
}

PROBE_INLINE bool is_device_inode(const struct inode *inode)
{
	return KERNEL_MEMBER(inode, i_mode) >> 12 == FILE_IS_BLOCK_DEVICE;
}

// Whether a block device's own cache belongs to a file system that is mounted from it.
PROBE_INLINE bool caches_metadata(const struct inode *inode)
{
	const struct bdev_inode *whole = (const void *)inode - bpf_core_field_offset(struct bdev_inode, vfs_inode);
	return KERNEL_MEMBER(whole, bdev.bd_holder);
}

// A page that is not the first of its folio holds the first one's address, or else a mask that gives it.
PROBE_INLINE __u64 folio_of_page(__u64 page)
{
	__u64 head = 0;
	if (bpf_core_field_exists(struct page___head_pointer, compound_head))
		head = KERNEL_WORD(page, page___head_pointer, compound_head);
	else if (bpf_core_field_exists(struct page___head_info, compound_info))
		head = KERNEL_WORD(page, page___head_info, compound_info);
	if (!(head & 1))
		return page;
	return ~head >> 32 ? head - 1 : page & head;
}

PROBE_INLINE const struct inode *direct_inode(const struct file *file)
{
	enum {
		OPEN_DIRECT = 040000
	};
	const struct inode *inode = KERNEL_MEMBER(file, f_inode);
	const struct address_space *mapping = KERNEL_MEMBER(file, f_mapping);
	bool is_direct = inode && KERNEL_MEMBER(file, f_flags) & OPEN_DIRECT;
	return is_direct ? KERNEL_MEMBER(mapping, host) : NULL;
}

// Most file systems do direct I/O through iomap, whose bios lead to the file however the I/O was asked for.
PROBE_INLINE const struct inode *iomap_inode(const struct bio *bio)
{
	if (!bpf_core_field_exists(struct iomap_dio, iocb))
		return NULL;
	const struct iomap_dio *direct = KERNEL_MEMBER(bio, bi_private);
	if (!direct)
		return NULL;
	const struct kiocb___block *control = KERNEL_MEMBER(direct, iocb);
	const struct inode *inode = direct_inode(KERNEL_MEMBER(control, ki_filp));
	if (!inode)
		return NULL;
	const struct super_block *super = KERNEL_MEMBER(inode, i_sb);
	return KERNEL_MEMBER(super, s_bdev) == KERNEL_MEMBER(bio, bi_bdev) ? inode : NULL;
}

// The system call that the current thread is in, if it reads or writes a descriptor.
struct waiting_call {
	const struct file *file;
	__u64 end; // in the file, of what a read asks for; 0 if that is not known
};

PROBE_INLINE struct waiting_call current_transfer(void)
{
	struct subject subject = subject_of(bpf_get_current_task_btf());
	struct waiting_call call = {};
	if (!has_user_half(&subject) || in_32_bit_call(subject.task))
		return call;
	const struct pt_regs *regs = subject.regs;
	int number = system_call_number(regs);
	if (number == __NR_read || number == __NR_write || (number >= __NR_pread64 && number <= __NR_writev) ||
	    number == __NR_preadv || number == __NR_pwritev || number == __NR_preadv2 || number == __NR_pwritev2)
		call.file = call_file(subject.task, regs->di);
	if (call.file && number == __NR_pread64)
		call.end = regs->r10 + regs->dx;
	else if (call.file && number == __NR_read)
		call.end = KERNEL_MEMBER(call.file, f_pos) + regs->dx;
	return call;
}

// The kernel flags nearly every read into the cache as read-ahead, even of the one page that a program is waiting for.
PROBE_INLINE enum disk_kind kind_of_cached_read(const struct bio *bio, const struct address_space *mapping, __u64 start)
{
	struct waiting_call call = current_transfer();
	if (call.end && KERNEL_MEMBER(call.file, f_mapping) == mapping)
		return start < call.end ? DISK_CACHED : DISK_READ_AHEAD;
	bool is_ahead = KERNEL_MEMBER(bio, bi_opf) & REQUEST_FLAG(RAHEAD);
	return is_ahead && KERNEL_MEMBER(bio, bi_iter.bi_size) > PAGE_BYTES ? DISK_READ_AHEAD : DISK_CACHED;
}

PROBE_INLINE int set_origin(struct bio_origin *origin, enum disk_kind kind, const struct inode *inode)
{
	origin->kind = kind;
	origin->is_raw = inode && is_device_inode(inode);
	origin->inode = origin->is_raw ? 0 : (__u64)inode;
	return 0;
}

// For a read or a write. The cache locks a page that it reads into and marks one that it writes, which tells those from
// the buffer of a direct transfer, since that may be a mapping of some other file.
__noinline int find_bio_origin(__u64 address, int is_write, struct bio_origin *origin)
{
	const struct bio *bio = (void *)address;
	if (!origin)
		return 0;
	if (KERNEL_MEMBER(bio, bi_opf) & REQUEST_FLAG(META))
		return set_origin(origin, DISK_METADATA, NULL);
	const struct inode *inode = iomap_inode(bio);
	if (inode)
		return set_origin(origin, DISK_DIRECT, inode);
	if (!bpf_core_field_exists(struct bio_vec, bv_page) || !bpf_core_field_exists(struct bvec_iter, bi_idx))
		return 0;

	__u64 vector = (__u64)KERNEL_MEMBER(bio, bi_io_vec) +
	               (__u64)KERNEL_MEMBER(bio, bi_iter.bi_idx) * bpf_core_type_size(struct bio_vec);
	__u64 folio = folio_of_page(KERNEL_WORD(vector, bio_vec, bv_page)), flags = read_kernel_word(folio);
	bool is_busy = flags & (is_write ? PAGE_FLAG(writeback) : PAGE_FLAG(locked));
	bool is_anonymous = flags & PAGE_FLAG(swapbacked);
	if (is_busy && is_anonymous)
		return set_origin(origin, DISK_SWAP, NULL);
	const struct address_space *mapping = (void *)KERNEL_WORD(folio, folio___block, mapping);
	inode = is_anonymous ? NULL : KERNEL_MEMBER(mapping, host);
	bool is_cached = inode && KERNEL_MEMBER(inode, i_mapping) == mapping;
	if (is_cached && is_device_inode(inode) && caches_metadata(inode))
		return set_origin(origin, DISK_METADATA, NULL);
	if (is_cached && is_busy) {
		__u64 start = KERNEL_WORD(folio, folio___block, index) * PAGE_BYTES +
		              (__u32)KERNEL_WORD(vector, bio_vec, bv_offset);
		origin->stretch = stretch_of((__u64)mapping, KERNEL_MEMBER(inode, i_ino), start / PAGE_BYTES);
		return set_origin(origin, is_write ? DISK_WRITE_BACK : kind_of_cached_read(bio, mapping, start), inode);
	}

	const struct file *file = current_transfer().file;
	inode = file ? direct_inode(file) : NULL;
	if (inode || is_anonymous)
		set_origin(origin, DISK_DIRECT, inode);
	const struct block_device *device = KERNEL_MEMBER(bio, bi_bdev);
	origin->is_raw |= !inode && is_anonymous && !KERNEL_MEMBER(device, bd_holder);
	return 0;
}
