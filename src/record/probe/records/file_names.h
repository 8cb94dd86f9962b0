// SPDX-License-Identifier: MIT OR GPL-2.0-only
#pragma once

#include "record/probe/record.h"

enum {
	MOST_PATH_BYTES = 4096,
	SENT_NAME_SETS = 16384,
	SENT_NAME_WAYS = 4
};

// The keys that the recorder has been told of, newest first. It may empty a set at any time.
struct sent_names {
	__u64 keys[SENT_NAME_WAYS];
};

// What a path starts from.
enum path_root {
	ROOT_OF_NAMESPACE = 1,
	ROOT_OF_FILE_SYSTEM, // which is mounted nowhere
	ROOT_NOT_REACHED,
	ROOT_NONE, // the file is in no folder, and the path is only its own name, if it has one
};

// The detail counts the bytes of the path, in which each name comes after a slash.
struct file_name_record {
	struct record head;
	__u64 key, inode, magic;
	char file_system[32];
	__u32 root; // enum path_root
	__u32 is_deleted;
	char path[];
};
