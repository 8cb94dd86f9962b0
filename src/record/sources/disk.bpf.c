// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Block I/O. Only a bio's submission runs in the thread that asks for it, so that is where stacks and files are taken,
// and the recorder follows each bio from there. Bios from outside the scope are reported too, without either: the
// kernel reuses their addresses, and write-back may be on behalf of a process that is inside.
#include "record/probe/records/disk.h"
#include "record/probe/bio_origin.h"

// For each stretch of a file, a hash of it and of the last thread to dirty it. The recorder may empty it at any time.
MAPPED_ARRAY(disk_dirtiers, sizeof(__u64), DIRTIER_SLOTS);

PROBE_INLINE bool disk_wants_stack(const struct task_struct *task)
{
	return WANTS_STACKS(disk) && in_scope(task) && !is_recorder(task);
}

// For a record that is about no thread.
PROBE_INLINE void *disk_record_begin(enum record_kind kind, __u32 size_bytes, __u32 detail, struct reservation *out)
{
	struct ring *ring = hold_ring();
	struct record *record = ring ? record_begin(ring, kind, size_bytes, out) : NULL;
	if (record) {
		record->tid = TID_OUTSIDE;
		record->detail = detail;
	}
	return record;
}

PROBE_INLINE void copy_disk_name(char *name, const struct gendisk *disk)
{
	bpf_probe_read_kernel(name, DISK_NAME_BYTES, disk->disk_name);
}

// The programs for ends come first, and so are attached first: nothing is seen to begin and not to end.
PROBE_INLINE int send_disk_end(const void *address, __u64 stamp, enum disk_ending ending, __u8 status)
{
	struct reservation reserved;
	struct disk_end_record *record = disk_record_begin(RECORD_DISK_END, sizeof(*record), status, &reserved);
	if (!record)
		return 0;
	record->address = (__u64)address;
	record->stamp = stamp;
	record->ending = ending;
	record_end(&record->head, &reserved);
	return 0;
}

PROBE_INLINE __u64 request_stamp(const struct request *request)
{
	return check_add(request->start_time_ns, address_of(request->biotail)) | 1;
}

// A request that waits for flushes completes once more when they are done, with no bytes left.
SEC("tp_btf/block_rq_complete")
int disk_complete(__u64 *context)
{
	const struct request *request = UNTRUSTED(request, (void *)context[0]);
	__u8 status = context[1];
	__u32 left_bytes = request->__data_len;
	bool is_whole = (__u32)context[2] >= left_bytes;
	if (!left_bytes && request->bio)
		return send_disk_end(request->bio, 0, ENDS_WAIT, status);
	if (is_whole || status)
		send_disk_end(request, request_stamp(request), is_whole ? ENDS_REQUEST : ENDS_PART, status);
	return 0;
}

SEC("tp_btf/block_rq_requeue")
int disk_requeue(__u64 *context)
{
	const struct request *request = UNTRUSTED(request, (void *)context[0]);
	return send_disk_end(request, request_stamp(request), ENDS_ATTEMPT, 0);
}

SEC("tp_btf/block_bio_complete")
int disk_bio_complete(__u64 *context)
{
	const struct bio *bio = UNTRUSTED(bio, (void *)context[1]);
	return send_disk_end(bio, 0, ENDS_BIO, bio->bi_status);
}

// Run by the recorder, to ask about a request whose end it has not heard of.
SEC("syscall")
int disk_is_idle(const __u64 *address)
{
	const struct request *request = (void *)*address;
	return bpf_core_field_exists(request->state) && BPF_CORE_READ(request, state) == MQ_RQ_IDLE;
}

struct issue_walk {
	__u64 request, stamp, disk;
	__u64 next;      // a bio; for a flush, a link in the list of the requests that it serves
	__u64 list_head; // of that list
	__u32 count, flags;
};

PROBE_INLINE const struct bio *take_flush_waiter(struct issue_walk *walk)
{
	__u64 link = walk->next, offset = bpf_core_field_offset(struct request, queuelist);
	if (bpf_core_field_exists(struct request___flush_list, flush.list))
		offset = bpf_core_field_offset(struct request___flush_list, flush.list);
	if (link == walk->list_head)
		return NULL;
	walk->next = read_kernel_word(link);
	return (void *)KERNEL_WORD(link - offset, request, biotail);
}

// 1 after the last.
__noinline int issue_next_bio(struct issue_walk *walk)
{
	if (!walk)
		return 1;
	const struct bio *bio = (void *)walk->next;
	if (walk->list_head)
		bio = take_flush_waiter(walk);
	else if (bio)
		walk->next = (__u64)KERNEL_MEMBER(bio, bi_next);
	struct reservation reserved;
	struct disk_issue_record *record =
	        disk_record_begin(RECORD_DISK_ISSUE, sizeof(*record), walk->count++, &reserved);
	if (!record)
		return 1;
	record->request = walk->request;
	record->stamp = walk->stamp;
	record->bio = (__u64)bio;
	record->sector = KERNEL_MEMBER(bio, bi_iter.bi_sector);
	record->size_bytes = walk->list_head ? 0 : KERNEL_MEMBER(bio, bi_iter.bi_size);
	record->op = disk_op_of(walk->flags, record->size_bytes);
	record->forces_write = !!(walk->flags & REQUEST_FLAG(FUA));
	copy_disk_name(record->disk, (void *)walk->disk);
	record_end(&record->head, &reserved);
	return !walk->next || walk->next == walk->list_head;
}

static long issue_step(__u32 index, struct issue_walk *walk)
{
	(void)index;
	return issue_next_bio(walk) ? 1 : 0;
}

// The head of the list of the requests that the running flush serves, or 0.
PROBE_INLINE __u64 flush_waiters(const struct request *request)
{
	if (!bpf_core_field_exists(struct blk_mq_hw_ctx, fq) ||
	    !bpf_core_field_exists(struct blk_flush_queue, flush_running_idx) ||
	    !bpf_core_field_exists(struct blk_flush_queue, flush_queue))
		return 0;
	const struct blk_flush_queue *queue = BPF_CORE_READ(request, mq_hctx, fq);
	return (__u64)queue + bpf_core_field_offset(struct blk_flush_queue, flush_queue) +
	       BPF_CORE_READ_BITFIELD_PROBED(queue, flush_running_idx) * bpf_core_type_size(struct list_head___block);
}

SEC("tp_btf/block_rq_issue")
int disk_issue(__u64 *context)
{
	enum {
		FIRST_DRIVER_OP = 34, // commands that a driver or a tool sends for itself, which are not I/O
		MOST_BIOS = 8192
	};
	const struct request *request = UNTRUSTED(request, (void *)context[0]);
	struct issue_walk walk = {address_of(request), request_stamp(request), address_of(request->q->disk),
	                          address_of(request->bio), .flags = request->cmd_flags};
	if ((walk.flags & 0xff) >= FIRST_DRIVER_OP)
		return 0;
	if (!walk.next && disk_op_of(walk.flags, 0) == DISK_FLUSH) {
		walk.list_head = flush_waiters(request);
		walk.next = read_kernel_word(walk.list_head);
	}
	bpf_loop(MOST_BIOS, issue_step, &walk, 0);
	return 0;
}

// The device mapper reports splits of another sort, which the remaps that follow show well enough.
SEC("tp_btf/block_split")
int disk_split(__u64 *context)
{
	const struct bio *bio = UNTRUSTED(bio, (void *)context[0]), *parent = (void *)address_of(bio->bi_private);
	if ((__u32)KERNEL_MEMBER(parent, bi_iter.bi_sector) != (__u32)context[1] ||
	    (__u64)KERNEL_MEMBER(parent, bi_bdev) != address_of(bio->bi_bdev))
		return 0;
	struct reservation reserved;
	struct disk_split_record *record =
	        disk_record_begin(RECORD_DISK_SPLIT, sizeof(*record), bio->bi_iter.bi_size, &reserved);
	if (!record)
		return 0;
	record->bio = (__u64)bio;
	record->parent = (__u64)parent;
	record_end(&record->head, &reserved);
	return 0;
}

// A partition's remap to its own disk comes before the bio is queued, and needs no following.
SEC("tp_btf/block_bio_remap")
int disk_remap(__u64 *context)
{
	const struct bio *bio = UNTRUSTED(bio, (void *)context[0]);
	if (bio->bi_bdev->bd_dev == (__u32)context[1])
		return 0;
	struct reservation reserved;
	struct disk_remap_record *record =
	        disk_record_begin(RECORD_DISK_REMAP, sizeof(*record), bio->bi_iter.bi_size, &reserved);
	if (!record)
		return 0;
	record->bio = (__u64)bio;
	record->from_device = context[1];
	record->from_sector = context[2];
	record_end(&record->head, &reserved);
	return 0;
}

SEC("tp_btf/block_bio_queue")
int disk_queue(__u64 *context)
{
	const struct bio *bio = UNTRUSTED(bio, (void *)context[0]);
	const struct task_struct *task = UNTRUSTED(task_struct, bpf_get_current_task_btf());
	enum disk_op op = disk_op_of(bio->bi_opf, bio->bi_iter.bi_size);
	struct bio_origin origin = {};
	if (op == DISK_WRITE || (op == DISK_READ && in_scope(task)))
		find_bio_origin(address_of(bio), op == DISK_WRITE, &origin);
	__u64 file = 0;
	if (origin.inode && (origin.kind == DISK_WRITE_BACK || in_scope(task)))
		file = find_name(0, 0, origin.inode);

	struct emission out;
	struct disk_bio_record *record =
	        emit_begin(&out, context, RECORD_DISK_BIO, sizeof(*record), disk_wants_stack(task));
	if (!record)
		return 0;
	const struct block_device *device = bio->bi_bdev;
	record->bio = (__u64)bio;
	record->sector = bio->bi_iter.bi_sector;
	record->size_bytes = bio->bi_iter.bi_size;
	record->file = file;
	record->stretch = origin.stretch;
	record->device = device->bd_disk->part0->bd_dev;
	record->priority = bio->bi_ioprio;
	record->op = op;
	record->kind = origin.kind;
	record->is_raw = origin.is_raw;
	record->by_kernel = !!(task->flags & PF_KTHREAD);
	record->is_unqueued = !device->bd_disk->queue->mq_ops;
	record->wants_flush = (bio->bi_opf & REQUEST_FLAG(PREFLUSH) ? FLUSH_BEFORE : 0) |
	                      (bio->bi_opf & REQUEST_FLAG(FUA) ? FLUSH_AFTER : 0);
	copy_disk_name(record->disk, device->bd_disk);
	record->partition[0] = '\0';
	if (device->bd_start_sect)
		bpf_probe_read_kernel_str(record->partition, DISK_NAME_BYTES, device->bd_device.kobj.name);
	emit_end(&out);
	return 0;
}

// Runs for every page that is written to the cache, so all but the first of a thread's in a stretch end at one lookup.
SEC("tp_btf/writeback_dirty_folio")
int disk_dirty(__u64 *context)
{
	const struct folio___block *folio = (void *)context[0];
	const struct address_space *mapping = UNTRUSTED(address_space, (void *)context[1]);
	const struct task_struct *task = UNTRUSTED(task_struct, bpf_get_current_task_btf());
	if (!context[1])
		return 0;
	__u64 stretch = stretch_of(address_of(mapping), mapping->host->i_ino, folio->index);
	__u64 who = in_scope(task) ? check_add(task->pid, address_space_id(task->mm)) : task->flags & PF_KTHREAD;
	__u32 index = learned_set(stretch, DIRTIER_SLOTS, 1);
	__u64 *last = bpf_map_lookup_elem(&disk_dirtiers, &index), both = check_add(stretch, who);
	if (!last || *last == both)
		return 0;
	const struct inode *inode = (void *)address_of(mapping->host);
	if (is_device_inode(inode) && caches_metadata(inode))
		return 0;
	struct emission out;
	struct disk_dirty_record *record =
	        emit_begin(&out, context, RECORD_DISK_DIRTY, sizeof(*record), disk_wants_stack(task));
	if (!record)
		return 0;
	record->head.detail = !!(task->flags & PF_KTHREAD);
	record->stretch = stretch;
	emit_end(&out);
	*last = both;
	return 0;
}
