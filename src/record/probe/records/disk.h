// SPDX-License-Identifier: MIT OR GPL-2.0-only
// A bio is a piece of I/O as a file system asks for it, and a request is what a disk is given: one bio or several.
// Records name both by their addresses, which stay in the recorder.
#pragma once

#include "record/probe/record.h"

enum {
	SECTOR_BYTES = 512,
	DISK_NAME_BYTES = 32,
	DIRTIER_SLOTS = 16384
};

enum disk_op {
	DISK_OTHER,
	DISK_READ,
	DISK_WRITE,
	DISK_FLUSH,
	DISK_DISCARD,
	DISK_ZERO
};

enum disk_kind {
	DISK_UNKNOWN,
	DISK_DIRECT,
	DISK_CACHED,
	DISK_READ_AHEAD,
	DISK_WRITE_BACK,
	DISK_METADATA,
	DISK_SWAP
};

// A thread dirties a page in a stretch of a file, and was not the last to do so. The detail says that it is the
// kernel's.
struct disk_dirty_record {
	struct record head;
	__u64 stretch; // a hash
};

enum {
	FLUSH_BEFORE = 1,
	FLUSH_AFTER = 2
};

struct disk_bio_record {
	struct record head;
	__u64 bio, sector;
	__u64 file;    // a key of probe/file_name.h
	__u64 stretch; // for write-back
	__u32 size_bytes, device;
	__u16 priority;
	__u8 op, kind;
	__u8 by_kernel;
	__u8 is_raw;      // to the device itself, rather than to a file
	__u8 is_unqueued; // the driver takes bios as they come, and no request is made
	__u8 wants_flush; // FLUSH_ bits
	char disk[DISK_NAME_BYTES], partition[DISK_NAME_BYTES];
};

// The start of `parent` becomes a bio of its own. The detail counts its bytes.
struct disk_split_record {
	struct record head;
	__u64 bio, parent;
};

// A driver such as the device mapper passes I/O at a place on its own disk on to another. The detail counts the bytes.
struct disk_remap_record {
	struct record head;
	__u64 bio, from_sector;
	__u32 from_device;
};

// One for each bio of a request that is given to its disk, or for each that a flush serves. The detail counts them.
struct disk_issue_record {
	struct record head;
	__u64 request, stamp; // the stamp tells this use of the request from others
	__u64 bio, sector;
	__u32 size_bytes;
	__u8 op;
	__u8 forces_write; // the disk itself sees to it that the data is stored, so no flush follows
	char disk[DISK_NAME_BYTES];
};

enum disk_ending {
	ENDS_REQUEST,
	ENDS_PART,    // of a request, with an error
	ENDS_ATTEMPT, // the request will be issued again
	ENDS_WAIT,    // of a bio, for flushes
	ENDS_BIO,     // that became no request
};

// The detail is the block layer's status.
struct disk_end_record {
	struct record head;
	__u64 address, stamp;
	__u32 ending;
};
