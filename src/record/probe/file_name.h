// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Names for files. A probe puts a key in its record, and record/sources/file_names.h turns that into a path. The source
// needs `file_names`, and gets the key BEFORE it begins its own record, since the name may have to be sent ahead.
//
// A key is a hash of every folder entry and mount between the file and the root, so it changes when any of them is
// renamed, replaced or moved, and nothing has to watch for that. The text is copied only for a key that is new. A key
// is for a record that is written now: the recorder forgets those that are no longer used.
//
// Pointers may be typed or have been read as numbers. NULL gives the key 0.
#pragma once

#include "record/probe/members.h"

// In sources/file_names.bpf.c. Any two of the addresses may be 0. An inode alone gets one of its paths: in the
// recorder's mount namespace if it has one there, and otherwise in any.
__noinline __u64 find_name(__u64 vfsmount, __u64 dentry, __u64 inode);

// The path from the root of the mount namespace that it was opened in, as /proc/PID/fd shows it there.
PROBE_INLINE __u64 name_file(const struct file *file)
{
	__u64 address = address_of(file);
	if (!address)
		return 0;
	return find_name(KERNEL_WORD(address, file, f_path.mnt), KERNEL_WORD(address, file, f_path.dentry), 0);
}
