// SPDX-License-Identifier: MIT OR GPL-2.0-only
// io_uring's requests, whose tracepoints differ between kernels. A source that uses this needs the source `calls`.
//
// A request has no file yet when it is submitted, and may have let go of its paths when it completes. One that asks for
// no completion unless it fails is not seen to succeed.
#pragma once

#include "record/probe/call.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct io_cqe {
	__u64 user_data;
	int res, fd; // the descriptor, until the request has been issued
};

// The request's own part, such as a struct io_rw or io_sr_msg, is at its start.
struct io_kiocb {
	struct file *file;
	__u8 opcode;
	struct io_cqe cqe;
	struct io_ring_ctx *ctx;
};

struct io_uring_cqe {
	__u64 user_data;
	int res;
	__u32 flags;
};

#pragma clang attribute pop

// Named here, since the system's headers may be older than the kernel.
// clang-format off
enum uring_op {
	URING_READV = 1, URING_WRITEV, URING_FSYNC, URING_READ_FIXED, URING_WRITE_FIXED, URING_SYNC_FILE_RANGE = 8,
	URING_SENDMSG, URING_RECVMSG, URING_ACCEPT = 13, URING_CONNECT = 16, URING_FALLOCATE, URING_OPENAT, URING_CLOSE,
	URING_STATX = 21, URING_READ, URING_WRITE, URING_SEND = 26, URING_RECV, URING_OPENAT2, URING_SPLICE = 30,
	URING_TEE = 33, URING_SHUTDOWN, URING_RENAMEAT, URING_UNLINKAT, URING_MKDIRAT, URING_SYMLINKAT, URING_LINKAT,
	URING_SEND_ZC = 47, URING_SENDMSG_ZC, URING_READ_MULTISHOT, URING_FTRUNCATE = 55, URING_READV_FIXED = 60,
	URING_WRITEV_FIXED, URING_OPS
};
// clang-format on

// Defines the programs name_sqe and name_req, of which a kernel loads one. They call
// `handler(context, const struct io_kiocb *)` in the submitting thread, if that is recorded.
#define URING_ON_SUBMIT(name, handler) \
	URING_SUBMIT_PROGRAM(name, handler, sqe) \
	URING_SUBMIT_PROGRAM(name, handler, req)
#define URING_SUBMIT_PROGRAM(name, handler, ending) \
	SEC("tp_btf/io_uring_submit_" #ending) int name##_##ending(__u64 *context) \
	{ \
		if (calls_are_recorded(bpf_get_current_task_btf())) \
			handler(context, (const struct io_kiocb *)context[0]); \
		return 0; \
	}

struct uring_completion {
	// Read it with KERNEL_MEMBER. NULL if the request goes on, as a multishot receive does: only `ring` and
	// `user_data` then say which it is, as its `ctx` and `cqe.user_data` did when it was submitted.
	const struct io_kiocb *request;
	struct file *file; // NULL without a request, or for one that takes no descriptor
	enum uring_op op;  // 0 without a request
	__u64 ring, user_data;
	int result;
	__u32 flags; // IORING_CQE_F_*
};

// In a program for tp_btf/io_uring_complete, which runs in the submitter or a worker thread of its process. False if
// that is not recorded.
PROBE_INLINE bool uring_read_completion(struct uring_completion *done, const volatile __u64 *context)
{
	if (!bpf_core_type_exists(struct io_kiocb) || !calls_are_recorded(bpf_get_current_task_btf()))
		return false;
	// Read as memory, each is a plain number whatever its type in this kernel.
	__u64 words[5];
	bpf_probe_read_kernel(words, sizeof(words), (const void *)context);
	const struct io_kiocb *request = (void *)words[1];
	*done = (struct uring_completion){request, .ring = words[0], words[2], (int)words[3], words[4]};
	if (config.uring_passes_entry) {
		const struct io_uring_cqe *entry = (void *)words[2];
		done->user_data = KERNEL_MEMBER(entry, user_data);
		done->result = KERNEL_MEMBER(entry, res);
		done->flags = BPF_CORE_READ(entry, flags);
	}
	if (request) {
		done->file = KERNEL_MEMBER(request, file);
		done->op = KERNEL_MEMBER(request, opcode);
	}
	return true;
}
