// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Writes the records of a file operation, for sources/file_calls*.bpf.c. The beginning is put together in a draft:
// draft_begin, then a place for each file, then send_draft.
#pragma once

#include "record/probe/call.h"
#include "record/probe/file_name.h"
#include "record/probe/records/files.h"

struct file_draft {
	struct file_operation operation;
	char asked[2 * MOST_ASKED_BYTES];
};

// Each program has its own, since one may run while another is preempted.
enum drafter {
	DRAFTER_ENTRY,
	DRAFTER_EXIT,
	DRAFTER_URING,
	DRAFTERS
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct file_draft));
	__uint(max_entries, DRAFTERS);
} file_calls_draft SEC(".maps");

LOSS_COUNTS(file_calls_losses);

// While only configuration is recorded: names that the recorder has found to be something else.
MAPPED_ARRAY(file_calls_ignored, sizeof(__u64), IGNORED_FILES);

enum {
	FD_WORKING_FOLDER = -100,
	FLAG_APPEND = 02000,
};

PROBE_INLINE struct file_draft *draft_of(__u32 drafter)
{
	return bpf_map_lookup_elem(&file_calls_draft, &drafter);
}

PROBE_INLINE struct file_draft *draft_begin(enum drafter drafter, __u64 key, enum file_op op, enum call_id call)
{
	struct file_draft *draft = draft_of(drafter);
	if (draft)
		draft->operation =
		        (struct file_operation){key, FILE_UNKNOWN, FILE_UNKNOWN, FILE_UNKNOWN, .op = op, .call = call};
	return draft;
}

// Pipes, sockets, eventfds and the like are on file systems that cannot be mounted. Bytes that pass through a named
// pipe are the subject of `ipc`, and those of a terminal or an input device would show when keys were pressed.
PROBE_INLINE bool is_file_for(const struct file *file, enum file_op op)
{
	enum {
		SB_NOUSER = 1U << 31,
		KEYBOARD_MAJORS = 1 << 2 | 1 << 3 | 1 << 4 | 1 << 5 | 1 << 13,
		FIRST_PTY_MAJOR = 136,
		PTY_MAJORS = 8
	};
	if (!file)
		return false;
	const struct inode *inode = KERNEL_MEMBER(file, f_inode);
	const struct super_block *super = KERNEL_MEMBER(inode, i_sb);
	if (KERNEL_MEMBER(super, s_flags) & SB_NOUSER)
		return false;
	if (op != FILE_OP_read && op != FILE_OP_write)
		return true;
	enum file_type type = KERNEL_MEMBER(inode, i_mode) >> 12;
	if (type != FILE_IS_CHARACTER_DEVICE)
		return type != FILE_IS_PIPE;
	__u32 major = KERNEL_MEMBER(inode, i_rdev) >> 20;
	return major < 32 ? !(KEYBOARD_MAJORS >> major & 1) : major - FIRST_PTY_MAJOR >= PTY_MAJORS;
}

PROBE_INLINE __u64 name_open_file(const struct file *file)
{
	return find_name((__u64)KERNEL_MEMBER(file, f_path.mnt), (__u64)KERNEL_MEMBER(file, f_path.dentry), 0);
}

// False if the operation is not to be recorded.
PROBE_INLINE bool place_open_file(struct file_draft *draft, const struct file *file)
{
	if (!is_file_for(file, draft->operation.op))
		return false;
	__u64 name = draft->operation.places[0].name = name_open_file(file);
	if (SOURCE_IS_ON(files))
		return true;
	__u32 index = learned_set(name, IGNORED_FILES, 1);
	const __u64 *ignored = bpf_map_lookup_elem(&file_calls_ignored, &index);
	return ignored && *ignored != name;
}

// Where a read or write starts, given the offset that it asks for, which is negative for the file's own.
PROBE_INLINE __s64 transfer_offset(const struct file *file, __s64 asked, bool appends)
{
	const struct inode *inode = KERNEL_MEMBER(file, f_inode);
	enum file_type type = KERNEL_MEMBER(inode, i_mode) >> 12;
	if (appends && type == FILE_IS_REGULAR)
		return KERNEL_MEMBER(inode, i_size);
	if (asked >= 0)
		return asked;
	return type == FILE_IS_CHARACTER_DEVICE ? FILE_UNKNOWN : KERNEL_MEMBER(file, f_pos);
}

PROBE_INLINE bool is_appending(const struct file *file, enum file_op op, __u32 transfer_flags)
{
	enum {
		RWF_APPEND = 0x10,
		RWF_NOAPPEND = 0x20
	};
	return op == FILE_OP_write && !(transfer_flags & RWF_NOAPPEND) &&
	       (transfer_flags & RWF_APPEND || KERNEL_MEMBER(file, f_flags) & FLAG_APPEND);
}

// Copies a path into the draft, and returns its first byte.
PROBE_INLINE char read_asked_path(struct file_draft *draft, bool is_second, __u64 address, bool in_kernel)
{
	struct file_operation *operation = &draft->operation;
	__u64 used = is_second ? at_most(operation->places[0].asked_bytes, MOST_ASKED_BYTES) : 0;
	char *text = draft->asked + used;
	long bytes = 1;
	*text = '\0';
	if (address && in_kernel)
		bytes = bpf_probe_read_kernel_str(text, MOST_ASKED_BYTES, (void *)address);
	else if (address)
		bytes = bpf_probe_read_user_str(text, MOST_ASKED_BYTES, (void *)address);
	// Some kernels do not count the zero of an empty string.
	bytes += !bytes;
	operation->is_unread |= bytes < 0;
	// One that fills the space may have been cut.
	bool is_whole = bytes > 0 && bytes < MOST_ASKED_BYTES && used + bytes <= MOST_ALL_ASKED_BYTES;
	operation->places[is_second].asked_bytes = is_whole ? bytes : 0;
	return *text;
}

// A path, with the folder that it starts from. An empty one stands for the descriptor's own file: false if that is
// none.
PROBE_INLINE bool place_path(struct file_draft *draft, bool is_second, int folder_fd, __u64 address, bool in_kernel)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	char first = read_asked_path(draft, is_second, address, in_kernel);
	const struct path *start;
	if (first == '/' || folder_fd == FD_WORKING_FOLDER) {
		if (!first)
			return true;
		const struct fs_struct *fs = KERNEL_MEMBER(task, fs);
		start = first == '/' ? &fs->root : &fs->pwd;
	} else {
		const struct file *file = call_file(task, folder_fd);
		if (!is_file_for(file, FILE_OP_stat))
			return !file || first;
		start = &file->f_path;
	}
	struct file_place *place = &draft->operation.places[is_second];
	if (place->asked_bytes)
		place->name = find_name((__u64)KERNEL_MEMBER(start, mnt), (__u64)KERNEL_MEMBER(start, dentry), 0);
	return true;
}

// False if the record was lost.
__noinline int send_draft(__u32 drafter)
{
	const struct file_draft *draft = draft_of(drafter);
	if (!draft)
		return false;
	const struct file_operation *operation = &draft->operation;
	__u64 bytes =
	        at_most(operation->places[0].asked_bytes + operation->places[1].asked_bytes, MOST_ALL_ASKED_BYTES);
	bool with_stack = (WANTS_STACKS(files) || WANTS_STACKS(config)) && operation->mode != BEGIN_AGAIN;
	struct emission out;
	struct file_begin_record *record = emit_begin_user(&out, bpf_get_current_task_btf(), RECORD_FILE_BEGIN,
	                                                   sizeof(*record) + ((bytes + 7) & ~7), with_stack);
	__u32 losses = count_losses(&file_calls_losses, operation->key, record);
	if (!record)
		return false;
	record->head.detail = losses;
	record->operation = *operation;
	if (bytes)
		bpf_probe_read_kernel(record->asked, at_most(bytes, MOST_ALL_ASKED_BYTES), draft->asked);
	out.own_bytes = at_most(out.own_bytes, sizeof(*record) + MOST_ALL_ASKED_BYTES);
	emit_end(&out);
	return true;
}

__noinline int send_file_end(__u64 key, __u32 op, __s64 result, __u64 name, __s64 offset)
{
	struct emission out;
	struct file_end_record *record =
	        emit_begin_user(&out, bpf_get_current_task_btf(), RECORD_FILE_END, sizeof(*record), false);
	__u32 losses = count_losses(&file_calls_losses, key, record);
	if (!record)
		return 0;
	record->head.detail = losses;
	record->key = key;
	record->op = op;
	record->result = result;
	record->name = name;
	record->offset = offset;
	emit_end(&out);
	return 0;
}
