// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The system calls that work on files, for the sources `files` and `config`.
#include "record/probe/file_operation.h"
#include "record/probe/records/files.h"

// Which argument holds what, counting from 1; 0 for none.
struct call_shape {
	__u8 op;
	__u8 fd; // the file; with a path, the folder that it starts from
	__u8 path;
	__u8 target_fd, target_path;
	__u8 offset, size;
	__u8 flags; // of an open, or of a transfer
	__u8 offset_form;
	__u8 written_fd, written_offset; // a copy is a read of one file and a write of this one
	__u8 unused[5];
};

// Arguments of 64 bits take two places in a 32-bit call. Other offsets are in memory.
enum offset_form {
	OFFSET_WIDE,
	OFFSET_WIDE_WITH_SIZE,
	OFFSET_LONG,
	OFFSET_POINTS_TO_WIDE,
	OFFSET_POINTS_TO_LONG
};

#define SHAPE(call, operation, ...) [CALL_##call] = {FILE_OP_##operation, __VA_ARGS__}
#define TRANSFER_SHAPES(op) \
	SHAPE(op, op, .fd = 1, .size = 3), SHAPE(op##v, op, .fd = 1), \
	        SHAPE(p##op##64, op, .fd = 1, .size = 3, .offset = 4), SHAPE(p##op##v, op, .fd = 1, .offset = 4), \
	        SHAPE(p##op##v2, op, .fd = 1, .offset = 4, .flags = 6)
#define SENDFILE_SHAPE .fd = 2, .offset = 3, .size = 4, .written_fd = 1
#define COPY_SHAPE \
	.fd = 1, .offset = 2, .offset_form = OFFSET_POINTS_TO_WIDE, .written_fd = 3, .written_offset = 4, .size = 5
#define AT_SHAPE .fd = 1, .path = 2

static const struct call_shape call_shapes[CALL_COUNT] = {
        TRANSFER_SHAPES(read),
        TRANSFER_SHAPES(write),
        SHAPE(sendfile, read, SENDFILE_SHAPE, .offset_form = OFFSET_POINTS_TO_LONG),
        SHAPE(sendfile64, read, SENDFILE_SHAPE, .offset_form = OFFSET_POINTS_TO_WIDE),
        SHAPE(splice, read, COPY_SHAPE),
        SHAPE(copy_file_range, read, COPY_SHAPE),
        SHAPE(close, close, .fd = 1),
        SHAPE(open, open, .path = 1, .flags = 2),
        SHAPE(creat, open, .path = 1),
        SHAPE(openat, open, AT_SHAPE, .flags = 3),
        SHAPE(openat2, open, AT_SHAPE, .flags = 3),
        SHAPE(open_by_handle_at, open, .flags = 3),
        SHAPE(fsync, sync, .fd = 1),
        SHAPE(fdatasync, sync, .fd = 1),
        SHAPE(sync_file_range, sync, .fd = 1, .offset = 2, .offset_form = OFFSET_WIDE_WITH_SIZE),
        SHAPE(syncfs, sync, .fd = 1),
        SHAPE(sync, sync, .fd = 0),
        SHAPE(stat, stat, .path = 1),
        SHAPE(lstat, stat, .path = 1),
        SHAPE(fstat, stat, .fd = 1),
        SHAPE(newfstatat, stat, AT_SHAPE),
        SHAPE(statx, stat, AT_SHAPE),
        SHAPE(access, access, .path = 1),
        SHAPE(faccessat, access, AT_SHAPE),
        SHAPE(faccessat2, access, AT_SHAPE),
        SHAPE(readlink, readlink, .path = 1),
        SHAPE(readlinkat, readlink, AT_SHAPE),
        SHAPE(getdents, list, .fd = 1),
        SHAPE(getdents64, list, .fd = 1),
        SHAPE(rename, rename, .path = 1, .target_path = 2),
        SHAPE(renameat, rename, AT_SHAPE, .target_fd = 3, .target_path = 4),
        SHAPE(renameat2, rename, AT_SHAPE, .target_fd = 3, .target_path = 4),
        SHAPE(unlink, delete, .path = 1),
        SHAPE(unlinkat, delete, AT_SHAPE),
        SHAPE(rmdir, delete, .path = 1),
        SHAPE(mkdir, mkdir, .path = 1),
        SHAPE(mkdirat, mkdir, AT_SHAPE),
        SHAPE(mknod, mknod, .path = 1),
        SHAPE(mknodat, mknod, AT_SHAPE),
        SHAPE(link, link, .path = 2, .target_path = 1),
        SHAPE(linkat, link, .fd = 3, .path = 4, .target_fd = 1, .target_path = 2),
        SHAPE(symlink, symlink, .path = 2, .target_path = 1),
        SHAPE(symlinkat, symlink, .fd = 2, .path = 3, .target_path = 1),
        SHAPE(truncate, truncate, .path = 1, .offset = 2, .offset_form = OFFSET_LONG),
        SHAPE(truncate64, truncate, .path = 1, .offset = 2),
        SHAPE(ftruncate, truncate, .fd = 1, .offset = 2, .offset_form = OFFSET_LONG),
        SHAPE(ftruncate64, truncate, .fd = 1, .offset = 2),
        SHAPE(fallocate, allocate, .fd = 1, .offset = 3, .offset_form = OFFSET_WIDE_WITH_SIZE),
        SHAPE(chmod, chmod, .path = 1),
        SHAPE(fchmod, chmod, .fd = 1),
        SHAPE(fchmodat, chmod, AT_SHAPE),
        SHAPE(fchmodat2, chmod, AT_SHAPE),
        SHAPE(chown, chown, .path = 1),
        SHAPE(lchown, chown, .path = 1),
        SHAPE(fchown, chown, .fd = 1),
        SHAPE(fchownat, chown, AT_SHAPE),
        SHAPE(utimensat, touch, AT_SHAPE),
        SHAPE(flock, lock, .fd = 1),
};

// What the entry did, which the exit must know.
enum {
	BEGAN = 1,
	BEGAN_SECOND = 2, // the write of a copy
	BEGAN_UNREAD = 4,
	BEGAN_APPEND = 8
};

CALL_STATE(file_calls_begun, __u64);

PROBE_INLINE void file_calls_forget_call(struct task_struct *task)
{
	call_state_forget(&file_calls_begun, task);
	count_losses(&file_calls_losses, (__u32)task->pid, false);
	count_losses(&file_calls_losses, (__u32)task->pid + SECOND_FILE_KEY, false);
}

enum {
	FILE_GROUPS = CALLS_TRANSFER | CALLS_CLOSE | CALLS_FILE
};

PROBE_INLINE const struct call_shape *shape_of(const struct call *call)
{
	return &call_shapes[at_most(call->id, CALL_COUNT - 1)];
}

PROBE_INLINE __u64 shaped_argument(const struct call *call, __u64 place)
{
	return place ? call->arguments[at_most(place - 1, 5)] : 0;
}

PROBE_INLINE __u64 shaped_wide_argument(const struct call *call, __u64 place)
{
	return shaped_argument(call, place) | (call->is_32_bit ? shaped_argument(call, place + 1) << 32 : 0);
}

// Negative if the call gives none.
PROBE_INLINE __s64 shaped_offset(const struct call *call, __u64 place, enum offset_form form)
{
	if (!place)
		return FILE_UNKNOWN;
	if (form <= OFFSET_WIDE_WITH_SIZE)
		return shaped_wide_argument(call, place);
	__u64 argument = shaped_argument(call, place), offset = 0;
	if (form == OFFSET_LONG)
		return argument;
	bool is_narrow = form == OFFSET_POINTS_TO_LONG && call->is_32_bit;
	return argument && !bpf_probe_read_user(&offset, is_narrow ? 4 : 8, (void *)argument) ? offset : FILE_UNKNOWN;
}

PROBE_INLINE __s64 shaped_open_flags(const struct call *call, const struct call_shape *shape)
{
	enum {
		CREAT_FLAGS = 01101
	};
	__u64 flags = shaped_argument(call, shape->flags);
	if (call->id == CALL_openat2 && bpf_probe_read_user(&flags, sizeof(flags), (void *)flags))
		return FILE_UNKNOWN;
	return call->id == CALL_creat ? CREAT_FLAGS : (__u32)flags;
}

PROBE_INLINE int shaped_folder(const struct call *call, __u64 place)
{
	return place ? (int)shaped_argument(call, place) : FD_WORKING_FOLDER;
}

// Each of these returns BEGAN_ bits.
__noinline int begin_by_path(const struct call *call, __u32 tid, __u32 mode)
{
	if (!call)
		return 0;
	const struct call_shape *shape = shape_of(call);
	enum drafter drafter = mode == BEGIN_AGAIN ? DRAFTER_EXIT : DRAFTER_ENTRY;
	struct file_draft *draft = draft_begin(drafter, tid, shape->op, call->id);
	if (!draft)
		return 0;
	draft->operation.mode = mode;
	draft->operation.offset = shaped_offset(call, shape->offset, shape->offset_form);
	if (shape->op == FILE_OP_open)
		draft->operation.open_flags = shaped_open_flags(call, shape);
	if (shape->path &&
	    !place_path(draft, false, shaped_folder(call, shape->fd), shaped_argument(call, shape->path), false))
		return 0;
	__u64 target = shaped_argument(call, shape->target_path);
	if (shape->op == FILE_OP_symlink)
		read_asked_path(draft, true, target, false);
	else if (shape->target_path)
		place_path(draft, true, shaped_folder(call, shape->target_fd), target, false);
	return !send_draft(drafter) ? 0 : draft->operation.is_unread ? BEGAN | BEGAN_UNREAD : BEGAN;
}

__noinline int begin_by_descriptor(const struct call *call, __u32 is_second)
{
	if (!call)
		return 0;
	const struct task_struct *task = bpf_get_current_task_btf();
	const struct call_shape *shape = shape_of(call);
	enum file_op op = is_second ? FILE_OP_write : shape->op;
	const struct file *file = call_file(task, shaped_argument(call, is_second ? shape->written_fd : shape->fd));
	struct file_draft *draft =
	        draft_begin(DRAFTER_ENTRY, (__u32)task->pid + (is_second ? SECOND_FILE_KEY : 0), op, call->id);
	if (!draft || !place_open_file(draft, file))
		return 0;
	struct file_operation *operation = &draft->operation;
	__s64 offset = shaped_offset(call, is_second ? shape->written_offset : shape->offset, shape->offset_form);
	bool appends = is_appending(file, op, shaped_argument(call, shape->flags));
	operation->offset = op == FILE_OP_read || op == FILE_OP_write ? transfer_offset(file, offset, appends) : offset;
	if (shape->size)
		operation->asked_size = shaped_argument(call, shape->size);
	else if (shape->offset_form == OFFSET_WIDE_WITH_SIZE)
		operation->asked_size = shaped_wide_argument(call, shape->offset + 1 + (call->is_32_bit ? 1 : 0));
	if (!send_draft(DRAFTER_ENTRY))
		return 0;
	return is_second ? BEGAN_SECOND : appends && offset < 0 ? BEGAN | BEGAN_APPEND : BEGAN;
}

// A request of the old asynchronous interface, which has no tracepoint at its end.
__noinline int begin_aio_request(__u64 place, __u32 is_32_bit)
{
	enum {
		AIO_READ,
		AIO_WRITE,
		AIO_FSYNC,
		AIO_FDSYNC,
		AIO_READV = 7,
		AIO_WRITEV,
		OPCODE_AT_BYTE = 16
	};
	// Not of 16 bytes, which clang would put in a section that its own type information does not mention.
	static const __u8 ops[AIO_WRITEV + 2] = {
	        [AIO_READ] = FILE_OP_read,   [AIO_WRITE] = FILE_OP_write, [AIO_FSYNC] = FILE_OP_sync,
	        [AIO_FDSYNC] = FILE_OP_sync, [AIO_READV] = FILE_OP_read,  [AIO_WRITEV] = FILE_OP_write};
	struct {
		__u16 opcode, priority;
		__u32 fd;
		__u64 buffer, bytes, offset;
	} request; // the middle of a struct iocb, since the stack has little room
	__u64 address = 0;
	if (bpf_probe_read_user(&address, is_32_bit ? 4 : 8, (void *)place) ||
	    bpf_probe_read_user(&request, sizeof(request), (void *)(address + OPCODE_AT_BYTE)))
		return 0;
	const struct task_struct *task = bpf_get_current_task_btf();
	enum file_op op = ops[at_most(request.opcode, sizeof(ops) - 1)];
	struct file_draft *draft = draft_begin(DRAFTER_EXIT, (__u32)task->pid, op, CALL_io_submit);
	if (!op || !draft || !place_open_file(draft, call_file(task, request.fd)))
		return 0;
	draft->operation.mode = BEGIN_WITHOUT_END;
	if (op != FILE_OP_sync)
		draft->operation.offset = request.offset;
	if (request.opcode <= AIO_WRITE)
		draft->operation.asked_size = request.bytes;
	return send_draft(DRAFTER_EXIT);
}

PROBE_INLINE void end_file_call(const struct call *call, __u64 begun, __s64 result)
{
	const struct call_shape *shape = shape_of(call);
	const struct task_struct *task = bpf_get_current_task_btf();
	__u32 tid = task->pid;
	__u64 name = 0;
	__s64 offset = FILE_UNKNOWN;
	if (begun & BEGAN_UNREAD)
		begin_by_path(call, tid, BEGIN_AGAIN);
	if (shape->op == FILE_OP_open && result >= 0)
		name = name_open_file(call_file(task, result));
	// Another writer may have come first.
	const struct file *appended = begun & BEGAN_APPEND && result > 0 ? call_file(task, call->arguments[0]) : NULL;
	if (appended && file_type_of(appended) == FILE_IS_REGULAR)
		offset = KERNEL_MEMBER(appended, f_pos) - result;
	if (begun & BEGAN)
		send_file_end(tid, shape->op, result, name, offset);
	if (begun & BEGAN_SECOND)
		send_file_end(tid + SECOND_FILE_KEY, FILE_OP_write, result, 0, FILE_UNKNOWN);
}

// The exit comes first, so that it is attached first and no entry is left without one.
SEC("tp_btf/sys_exit")
int file_calls_exit(__u64 *context)
{
	enum {
		MOST_AIO_REQUESTS = 1024
	};
	struct call call = {};
	if (!call_read(&call, context, FILE_GROUPS))
		return 0;
	const __u64 *begun = call_state_end(&file_calls_begun, &call);
	if (!begun)
		return 0;
	__s64 result = call_result(context, call.is_32_bit);
	if (call.id != CALL_io_submit) {
		end_file_call(&call, *begun, result);
		return 0;
	}
	for (__s64 i = 0; i < result && i < MOST_AIO_REQUESTS; i++)
		begin_aio_request(call.arguments[2] + (i << (3 - call.is_32_bit)), call.is_32_bit);
	return 0;
}

SEC("tp_btf/sys_enter")
int file_calls_enter(__u64 *context)
{
	struct call call = {};
	if (!call_read(&call, context, FILE_GROUPS))
		return 0;
	struct task_struct *task = call.task;
	const struct call_shape *shape = shape_of(&call);
	int begun = 0;
	if (shape->fd && !shape->path)
		begun = begin_by_descriptor(&call, false);
	else if (shape->op)
		begun = begin_by_path(&call, task->pid, BEGIN_USUAL);
	if (shape->written_fd)
		begun |= begin_by_descriptor(&call, true);
	call.task = task; // the verifier has lost its type in those calls
	__u64 *state = begun || call.id == CALL_io_submit ? call_state_begin(&file_calls_begun, &call) : NULL;
	if (state)
		*state = begun;
	return 0;
}
