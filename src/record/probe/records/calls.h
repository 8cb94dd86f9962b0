// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The system calls that sources tell apart, whatever their numbers in 64-bit and 32-bit programs.
#pragma once

#include "record/probe/record.h"

// A probe asks for calls by the group.
enum call_group {
	CALLS_TRANSFER = 1, // move bytes through descriptors of any kind
	CALLS_SOCKET = 2,
	CALLS_MEMORY = 4,
	CALLS_CLOSE = 8,
	CALLS_FILE = 16, // the rest of what is done to files, by descriptor or by path
};

// Each has the kernel's name. A 32-bit call that takes its arguments from memory, socketcall or the old mmap, counts as
// the call that it stands for.
// clang-format off
#define CALLS(C) \
	C(read, TRANSFER) C(readv, TRANSFER) C(pread64, TRANSFER) C(preadv, TRANSFER) C(preadv2, TRANSFER) \
	C(write, TRANSFER) C(writev, TRANSFER) C(pwrite64, TRANSFER) C(pwritev, TRANSFER) C(pwritev2, TRANSFER) \
	C(sendfile, TRANSFER) C(sendfile64, TRANSFER) C(splice, TRANSFER) C(tee, TRANSFER) C(vmsplice, TRANSFER) \
	C(copy_file_range, TRANSFER) \
	C(sendto, SOCKET) C(sendmsg, SOCKET) C(sendmmsg, SOCKET) C(recvfrom, SOCKET) C(recvmsg, SOCKET) \
	C(recvmmsg, SOCKET) C(connect, SOCKET) C(accept, SOCKET) C(accept4, SOCKET) C(bind, SOCKET) C(listen, SOCKET) \
	C(shutdown, SOCKET) C(socketpair, SOCKET) C(socketcall, SOCKET) \
	C(mmap, MEMORY) C(mmap2, MEMORY) C(munmap, MEMORY) C(mremap, MEMORY) C(brk, MEMORY) C(mprotect, MEMORY) \
	C(madvise, MEMORY) C(shmat, MEMORY) C(shmdt, MEMORY) \
	C(close, CLOSE) \
	C(open, FILE) C(creat, FILE) C(openat, FILE) C(openat2, FILE) C(open_by_handle_at, FILE) \
	C(fsync, FILE) C(fdatasync, FILE) C(sync_file_range, FILE) C(syncfs, FILE) C(sync, FILE) \
	C(stat, FILE) C(lstat, FILE) C(fstat, FILE) C(newfstatat, FILE) C(statx, FILE) \
	C(access, FILE) C(faccessat, FILE) C(faccessat2, FILE) C(readlink, FILE) C(readlinkat, FILE) \
	C(getdents, FILE) C(getdents64, FILE) C(rename, FILE) C(renameat, FILE) C(renameat2, FILE) \
	C(unlink, FILE) C(unlinkat, FILE) C(rmdir, FILE) C(mkdir, FILE) C(mkdirat, FILE) C(mknod, FILE) C(mknodat, FILE) \
	C(link, FILE) C(linkat, FILE) C(symlink, FILE) C(symlinkat, FILE) \
	C(truncate, FILE) C(truncate64, FILE) C(ftruncate, FILE) C(ftruncate64, FILE) C(fallocate, FILE) \
	C(chmod, FILE) C(fchmod, FILE) C(fchmodat, FILE) C(fchmodat2, FILE) \
	C(chown, FILE) C(lchown, FILE) C(fchown, FILE) C(fchownat, FILE) C(utimensat, FILE) C(flock, FILE) \
	C(io_submit, FILE)

// Other names for a call that has the same arguments in the same order.
#define CALL_ALIASES(A) \
	A(recvmmsg_time64, recvmmsg) A(stat64, stat) A(lstat64, lstat) A(fstat64, fstat) A(fstatat64, newfstatat) \
	A(chown32, chown) A(lchown32, lchown) A(fchown32, fchown) A(utimensat_time64, utimensat)
// clang-format on

#define DECLARE_CALL(name, group) CALL_##name,
enum call_id {
	CALL_OTHER,
	CALLS(DECLARE_CALL) CALL_COUNT
};

enum {
	CALL_NUMBERS = 512,
	MOST_ERRNO = 4095
};

struct call_class {
	__u8 id, group;
};

// The kernel's own codes for a call that a signal interrupted, which it then starts again or fails with EINTR.
PROBE_INLINE int call_is_restart(__s64 result)
{
	return result >= -516 && result <= -512 && result != -515;
}

// Counts of lost records, which the keys of open calls share. Each is odd from a lost record until the next that is
// kept. So a beginning and an end that carry the same count belong together, however many records were lost.
enum {
	LOSS_COUNTERS = 16384
};

PROBE_INLINE __u32 loss_counter_of(__u64 key)
{
	return (key + key / LOSS_COUNTERS) % LOSS_COUNTERS;
}

// The detail of an entry and of its exit: the call's number, its width, and its thread's count of losses.
enum {
	TAG_NUMBER = 0xffff, // all ones for a higher or negative one, as at the exit of sigreturn
	TAG_32_BIT = 0x10000,
	TAG_CALL = TAG_NUMBER | TAG_32_BIT,
	TAG_LOSSES_SHIFT = 17,
};

// See sources/calls.bpf.c.
struct calls_cpu {
	__u64 preempted_count; // of the threads that wait for this CPU inside a probe of a call
	__u64 forgotten_count; // grows whenever that makes a thread's call be forgotten
};

// An entry is a plain record.
struct call_exit_record {
	struct record head;
	__s64 result;
};

// A thread that is asleep in a call.
struct call_listing {
	__u32 tid, tag;
};
