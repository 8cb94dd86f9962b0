// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The part of probe/kernel.h that is about block devices and the pages that they fill.
#pragma once

#include "record/probe/kernel.h"

enum mq_rq_state {
	MQ_RQ_IDLE
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct gendisk {
	char disk_name[32];
	struct block_device *part0;
	struct request_queue *queue;
};

struct kobject___block {
	const char *name;
};

struct device___block {
	struct kobject___block kobj;
};

struct block_device {
	__u64 bd_start_sect;
	__u32 bd_dev;
	struct gendisk *bd_disk;
	void *bd_holder;
	struct device___block bd_device;
};

struct bdev_inode {
	struct block_device bdev;
	struct inode vfs_inode;
};

struct request_queue {
	const void *mq_ops;
	struct gendisk *disk;
};

struct bvec_iter {
	__u64 bi_sector;
	unsigned int bi_size, bi_idx;
};

struct bio_vec {
	void *bv_page;
	unsigned int bv_offset;
};

struct bio {
	struct bio *bi_next;
	struct block_device *bi_bdev;
	__u32 bi_opf;
	unsigned short bi_ioprio;
	__u8 bi_status;
	struct bvec_iter bi_iter;
	void *bi_private;
	struct bio_vec *bi_io_vec;
};

struct list_head___block {
	void *next;
};

// Two lists of the requests that wait for a flush: those that the running one serves, and those that came too late.
struct blk_flush_queue {
	unsigned int flush_running_idx : 1;
	struct list_head___block flush_queue[2];
};

struct blk_mq_hw_ctx {
	struct blk_flush_queue *fq;
};

struct request {
	struct request_queue *q;
	struct blk_mq_hw_ctx *mq_hctx;
	__u32 cmd_flags;
	unsigned int __data_len;
	struct bio *bio, *biotail;
	struct list_head___block queuelist;
	__u64 start_time_ns;
	enum mq_rq_state state;
};

struct request___flush_list {
	struct {
		struct list_head___block list;
	} flush;
};

struct folio___block {
	struct address_space *mapping;
	unsigned long index;
};

struct page___head_pointer {
	unsigned long compound_head;
};

struct page___head_info {
	unsigned long compound_info;
};

struct kiocb___block {
	struct file *ki_filp;
};

struct iomap_dio {
	struct kiocb___block *iocb;
};

#pragma clang attribute pop

// The values come from the running kernel.
// NOLINTBEGIN(bugprone-reserved-identifier)
enum req_flag_bits {
	__REQ_META,
	__REQ_FUA,
	__REQ_PREFLUSH,
	__REQ_RAHEAD
};
// NOLINTEND(bugprone-reserved-identifier)

enum req_op {
	REQ_OP_ZONE_APPEND
};

enum pageflags {
	PG_locked,
	PG_writeback,
	PG_swapbacked
};

#define REQUEST_FLAG(name) (1U << bpf_core_enum_value(enum req_flag_bits, __REQ_##name))
#define PAGE_FLAG(name) (1UL << bpf_core_enum_value(enum pageflags, PG_##name))
