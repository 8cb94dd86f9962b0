// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The io_uring requests that work on files, for the sources `files` and `config`.
#include "record/probe/file_operation.h"
#include "record/probe/records/files.h"
#include "record/probe/uring.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

// Each is the start of one kind of request. Some kernels wrap the pointer to a path in a structure.
struct delayed_filename___files {
	void *name;
};

struct io_kiocb___files {
	unsigned int flags;
};

struct kiocb___files {
	long long ki_pos;
};

struct io_rw___files {
	struct kiocb___files kiocb;
	__u32 len, flags;
};

struct io_sync___files {
	long long len, off;
};

struct io_ftrunc___files {
	long long len;
};

struct io_close___files {
	int fd;
	__u32 file_slot;
};

struct io_splice___files {
	long long off_out, off_in;
	__u64 len;
	int splice_fd_in;
	unsigned int flags;
};

struct open_how___files {
	__u64 flags;
};

#define PATH_REQUESTS(flavour, path_type) \
	struct io_open___##flavour { \
		int dfd; \
		__u32 file_slot; \
		struct open_how___files how; \
		path_type filename; \
	}; \
	ONE_PATH_REQUEST(io_statx___##flavour, path_type) \
	ONE_PATH_REQUEST(io_unlink___##flavour, path_type) \
	ONE_PATH_REQUEST(io_mkdir___##flavour, path_type) \
	TWO_PATH_REQUEST(io_rename___##flavour, path_type) \
	TWO_PATH_REQUEST(io_link___##flavour, path_type)
#define ONE_PATH_REQUEST(name, path_type) \
	struct name { \
		int dfd; \
		path_type filename; \
	};
#define TWO_PATH_REQUEST(name, path_type) \
	struct name { \
		int old_dfd, new_dfd; \
		path_type oldpath; \
		path_type newpath; \
	};
PATH_REQUESTS(files, void *)
PATH_REQUESTS(wrapped, struct delayed_filename___files)

#pragma clang attribute pop

// The word at a member of a request, or 0 if this kernel has no such member.
#define REQUEST_WORD_AS(request, type, member) \
	(bpf_core_field_exists(struct type, member) ? KERNEL_WORD(request, type, member) : 0)
#define REQUEST_WORD(request, type, member) REQUEST_WORD_AS(request, type##___files, member)

// The kernel's copy of a path. The text's address is the first member of a struct filename.
#define REQUEST_PATH(request, type, member) \
	read_kernel_word(REQUEST_WORD(request, type, member) | REQUEST_WORD_AS(request, type##___wrapped, member))

// As in a submission's flags.
enum {
	REQUEST_HAS_FIXED_FILE = 1,
	REQUEST_SKIPS_COMPLETION = 0x40
};

PROBE_INLINE enum file_op uring_file_op(__u64 opcode)
{
	static const __u8 ops[URING_OPS + 1] = {
	        [URING_READ] = FILE_OP_read,
	        [URING_READ_FIXED] = FILE_OP_read,
	        [URING_READV] = FILE_OP_read,
	        [URING_READV_FIXED] = FILE_OP_read,
	        [URING_WRITE] = FILE_OP_write,
	        [URING_WRITE_FIXED] = FILE_OP_write,
	        [URING_WRITEV] = FILE_OP_write,
	        [URING_WRITEV_FIXED] = FILE_OP_write,
	        [URING_SPLICE] = FILE_OP_write,
	        [URING_FSYNC] = FILE_OP_sync,
	        [URING_SYNC_FILE_RANGE] = FILE_OP_sync,
	        [URING_FALLOCATE] = FILE_OP_allocate,
	        [URING_FTRUNCATE] = FILE_OP_truncate,
	        [URING_CLOSE] = FILE_OP_close,
	        [URING_OPENAT] = FILE_OP_open,
	        [URING_OPENAT2] = FILE_OP_open,
	        [URING_STATX] = FILE_OP_stat,
	        [URING_RENAMEAT] = FILE_OP_rename,
	        [URING_UNLINKAT] = FILE_OP_delete,
	        [URING_MKDIRAT] = FILE_OP_mkdir,
	        [URING_SYMLINKAT] = FILE_OP_symlink,
	        [URING_LINKAT] = FILE_OP_link,
	};
	return ops[at_most(opcode, URING_OPS)];
}

PROBE_INLINE bool uring_takes_path(enum file_op op)
{
	const __u32 ops = 1 << FILE_OP_open | 1 << FILE_OP_stat | 1 << FILE_OP_rename | 1 << FILE_OP_delete |
	                  1 << FILE_OP_mkdir | 1 << FILE_OP_symlink | 1 << FILE_OP_link;
	return ops >> op & 1;
}

PROBE_INLINE __u32 request_flags(__u64 request)
{
	// Newer kernels have made the member wider.
	return REQUEST_WORD(request, io_kiocb, flags);
}

PROBE_INLINE struct file_draft *request_draft(__u64 request, __u64 key, enum file_op op)
{
	struct file_draft *draft = draft_begin(DRAFTER_URING, key, op, CALL_OTHER);
	if (draft && request_flags(request) & REQUEST_SKIPS_COMPLETION)
		draft->operation.mode = BEGIN_WITHOUT_END;
	return draft;
}

__noinline int begin_path_request(__u64 request, __u32 op)
{
	struct file_draft *draft = request_draft(request, request, op);
	if (!draft)
		return 0;
	int fd, target_fd = 0;
	__u64 path, target = 0;
	if (op == FILE_OP_open) {
		draft->operation.open_flags = (__u32)REQUEST_WORD(request, io_open, how.flags);
		fd = REQUEST_WORD(request, io_open, dfd), path = REQUEST_PATH(request, io_open, filename);
	} else if (op == FILE_OP_stat) {
		fd = REQUEST_WORD(request, io_statx, dfd), path = REQUEST_PATH(request, io_statx, filename);
	} else if (op == FILE_OP_delete) {
		fd = REQUEST_WORD(request, io_unlink, dfd), path = REQUEST_PATH(request, io_unlink, filename);
	} else if (op == FILE_OP_mkdir) {
		fd = REQUEST_WORD(request, io_mkdir, dfd), path = REQUEST_PATH(request, io_mkdir, filename);
	} else if (op == FILE_OP_rename) {
		fd = REQUEST_WORD(request, io_rename, old_dfd), path = REQUEST_PATH(request, io_rename, oldpath);
		target_fd = REQUEST_WORD(request, io_rename, new_dfd),
		target = REQUEST_PATH(request, io_rename, newpath);
	} else {
		// A symbolic link's request has the members of a hard link's.
		fd = REQUEST_WORD(request, io_link, new_dfd), path = REQUEST_PATH(request, io_link, newpath);
		target_fd = REQUEST_WORD(request, io_link, old_dfd), target = REQUEST_PATH(request, io_link, oldpath);
	}
	if (!place_path(draft, false, fd, path, true))
		return 0;
	if (op == FILE_OP_symlink)
		read_asked_path(draft, true, target, true);
	else if (target)
		place_path(draft, true, target_fd, target, true);
	return send_draft(DRAFTER_URING);
}

// Gives the offset that the request asks for, which is negative for the file's own, and its size.
PROBE_INLINE void read_request_range(__u64 request, enum uring_op opcode, struct file_operation *operation)
{
	if (opcode == URING_SPLICE) {
		operation->offset = operation->op == FILE_OP_read ? REQUEST_WORD(request, io_splice, off_in)
		                                                  : REQUEST_WORD(request, io_splice, off_out);
		operation->asked_size = REQUEST_WORD(request, io_splice, len);
	} else if (opcode == URING_SYNC_FILE_RANGE || opcode == URING_FALLOCATE) {
		operation->offset = REQUEST_WORD(request, io_sync, off);
		operation->asked_size = REQUEST_WORD(request, io_sync, len);
	} else if (opcode == URING_FTRUNCATE) {
		operation->offset = REQUEST_WORD(request, io_ftrunc, len);
	} else if (opcode != URING_FSYNC && opcode != URING_CLOSE) {
		operation->offset = REQUEST_WORD(request, io_rw, kiocb.ki_pos);
		if (opcode > URING_WRITEV && opcode < URING_READV_FIXED)
			operation->asked_size = (__u32)REQUEST_WORD(request, io_rw, len);
	}
}

// A registered file has no descriptor, and is known only once the request has been issued.
__noinline int begin_file_request(__u64 request, __u64 key, __u32 op, int fd, __u32 is_registered)
{
	enum uring_op opcode = (__u8)KERNEL_WORD(request, io_kiocb, opcode);
	struct file_draft *draft = request_draft(request, key, op);
	if (!draft)
		return 0;
	struct file_operation *operation = &draft->operation;
	read_request_range(request, opcode, operation);
	if (is_registered) {
		if (operation->mode == BEGIN_WITHOUT_END)
			return 0;
		operation->mode = BEGIN_UNNAMED;
		return send_draft(DRAFTER_URING);
	}
	const struct file *file = call_file(bpf_get_current_task_btf(), fd);
	if (!place_open_file(draft, file))
		return 0;
	if (op == FILE_OP_read || op == FILE_OP_write) {
		__u32 flags = opcode == URING_SPLICE ? 0 : REQUEST_WORD(request, io_rw, flags);
		operation->offset = transfer_offset(file, operation->offset, is_appending(file, op, flags));
	}
	return send_draft(DRAFTER_URING);
}

PROBE_INLINE void begin_request(__u64 *context, const struct io_kiocb *typed)
{
	enum {
		SPLICE_INPUT_IS_REGISTERED = 1U << 31
	};
	(void)context;
	enum uring_op opcode = typed->opcode;
	enum file_op op = uring_file_op(opcode);
	if (!op)
		return;
	__u64 request = address_of(typed);
	if (uring_takes_path(op)) {
		begin_path_request(request, op);
	} else if (op == FILE_OP_close) {
		if (!(__u32)REQUEST_WORD(request, io_close, file_slot))
			begin_file_request(request, request, op, REQUEST_WORD(request, io_close, fd), false);
	} else {
		if (opcode == URING_SPLICE && !(REQUEST_WORD(request, io_splice, flags) & SPLICE_INPUT_IS_REGISTERED))
			begin_file_request(request, request + 1, FILE_OP_read,
			                   REQUEST_WORD(request, io_splice, splice_fd_in), false);
		begin_file_request(request, request, op, typed->cqe.fd,
		                   request_flags(request) & REQUEST_HAS_FIXED_FILE);
	}
}

SEC("tp_btf/io_uring_complete")
int file_calls_complete(__u64 *context)
{
	struct uring_completion done;
	if (!uring_read_completion(&done, context))
		return 0;
	enum file_op op = uring_file_op(done.op);
	__u64 request = (__u64)done.request, name = 0;
	if (!op)
		return 0;
	if (done.op == URING_SPLICE)
		send_file_end(request + 1, FILE_OP_read, done.result, 0, FILE_UNKNOWN);
	const struct file *named = NULL;
	if (op == FILE_OP_open && done.result >= 0 && !(__u32)REQUEST_WORD(request, io_open, file_slot))
		named = call_file(bpf_get_current_task_btf(), done.result);
	else if (request_flags(request) & REQUEST_HAS_FIXED_FILE)
		named = is_file_for(done.file, op) ? done.file : NULL;
	else if (done.file && !is_file_for(done.file, op))
		return 0;
	if (named)
		name = name_open_file(named);
	return send_file_end(request, op, done.result, name, FILE_UNKNOWN);
}

URING_ON_SUBMIT(file_calls_submit, begin_request)
