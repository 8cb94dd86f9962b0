// SPDX-License-Identifier: MIT OR GPL-2.0-only
// A program that opens a channel calls flock on it. That is seen from any namespace, and costs other programs nothing
// unless they lock files.
#pragma once

#include "record/probe/kernel_files.h"
#include "record/probe/records/programs.h"
#include "record/probe/ring.h"

PROBE_INLINE int note_channel_opening(const __u64 *context)
{
	const struct inode *inode = (void *)context[0];
	struct task_struct *task = bpf_get_current_task_btf();
	struct ring *ring = hold_ring();
	if (!ring || (__u64)inode->i_size != config.channel_bytes || !in_scope(task))
		return 0;
	struct reservation reserved;
	struct channel_opening_record *record = record_begin(ring, RECORD_CHANNEL, sizeof(*record), &reserved);
	if (!record)
		return 0;
	record->head.tid = task->pid;
	record->inode = inode->i_ino;
	record_end(&record->head, &reserved);
	wake_recorder();
	return 0;
}
