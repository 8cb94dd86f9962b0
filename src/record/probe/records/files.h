// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Operations on files. Each is a record for its beginning and one for its end, which have the same key.
#pragma once

#include "record/probe/record.h"

// Each with whether it changes a file or a folder.
// clang-format off
#define FILE_OPS(O) \
	O(open, false) O(close, false) O(read, false) O(write, true) O(sync, false) O(stat, false) O(access, false) \
	O(readlink, false) O(list, false) O(rename, true) O(delete, true) O(mkdir, true) O(mknod, true) O(link, true) \
	O(symlink, true) O(truncate, true) O(allocate, true) O(chmod, true) O(chown, true) O(touch, true) O(lock, false)
// clang-format on

#define DECLARE_FILE_OP(name, changes) FILE_OP_##name,
enum file_op {
	FILE_OP_NONE,
	FILE_OPS(DECLARE_FILE_OP) FILE_OP_COUNT
};

enum {
	MOST_ASKED_BYTES = 4096,     // the kernel's own limit on a path, with its zero
	MOST_ALL_ASKED_BYTES = 7680, // of both paths: a record has no room for more ahead of its stack
	IGNORED_FILES = 8192,
	FILE_UNKNOWN = -1, // an offset, a size or flags
};

// A system call's key is its thread's id, with this added for the second file of a copy. A request's is its address.
#define SECOND_FILE_KEY (1ULL << 32)

enum file_begin_mode {
	BEGIN_USUAL,
	BEGIN_AGAIN,       // only gives the paths that were not yet in memory
	BEGIN_WITHOUT_END, // the kernel will not say how it ends
	BEGIN_UNNAMED,     // the end will say which file it is, if it is one at all
};

struct file_place {
	__u64 name;        // from probe/file_name.h: the file, or the folder that the asked path starts from
	__u32 asked_bytes; // with the zero; 0 if there is no asked path
};

struct file_operation {
	__u64 key;
	__s64 offset, asked_size, open_flags;
	struct file_place places[2]; // the second is the target of a rename or link
	__u8 op;                     // enum file_op
	__u8 call;                   // enum call_id, or CALL_OTHER for io_uring
	__u8 mode;                   // enum file_begin_mode
	__u8 is_unread;              // an asked path could not be read
};

// In both records the detail is the count of losses.
struct file_begin_record {
	struct record head;
	struct file_operation operation;
	char asked[]; // both paths, padded to a multiple of 8
};

struct file_end_record {
	struct record head;
	__u64 key;
	__u64 name; // of the file that was opened, or that was unnamed; or 0
	__s64 result;
	__s64 offset; // of a write that appended; else unknown
	__u32 op;
};
