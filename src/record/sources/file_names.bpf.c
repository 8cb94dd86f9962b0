// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Walks from a file to the root, for probe/file_name.h. No lock is held, so every read may be of freed memory: reads
// cannot fault, loops are bounded, and a name is sent only if a second walk comes to the same key.
#include "record/probe/records/file_names.h"
#include "record/probe/file_name.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head___mounts {
	void *next;
};

// A file system's mounts are in a circular list, or in one that ends with NULL.
struct super_block___circular {
	struct list_head___mounts s_mounts;
};

struct mount___circular {
	struct list_head___mounts mnt_instance;
};

struct super_block___linear {
	struct mount *s_mounts;
};

struct mount___linear {
	struct mount *mnt_next_for_sb;
};

struct dentry___named_union {
	union {
		struct hlist_node d_alias;
	} d_u;
};

struct dentry___bare_union {
	struct hlist_node d_alias;
};

struct mnt_namespace___numbered {
	struct ns_common ns;
};

#pragma clang attribute pop

MAPPED_ARRAY(file_names_sent, sizeof(struct sent_names), SENT_NAME_SETS);

enum {
	MOST_PATH_STEPS = MOST_PATH_BYTES,
	MOST_MOUNTS_TRIED = 4096,
	MOST_LINKS_TRIED = 4
};

struct path_walk {
	__u64 dentry, mount; // without a mount, the walk ends at the root of the file system
	__u64 top;           // the dentry at which it leaves the mount
	__u64 key;
	__u64 position; // of the record that the names are copied to, from its end backwards
	__u32 copy_bytes, bytes;
	__u32 root; // enum path_root
};

PROBE_INLINE __u64 root_of_mount(__u64 mount)
{
	return KERNEL_WORD(mount, mount, mnt.mnt_root);
}

// 0 for a mount that has been detached, or that is the kernel's own and has an error number there.
PROBE_INLINE __u64 namespace_of_mount(__u64 mount)
{
	__u64 namespace = KERNEL_WORD(mount, mount, mnt_ns);
	return namespace < (__u64)-PAGE_BYTES ? namespace : 0;
}

PROBE_INLINE int end_walk(struct path_walk *walk, enum path_root root)
{
	walk->root = root;
	return 1;
}

PROBE_INLINE int leave_mount(struct path_walk *walk)
{
	if (!walk->mount)
		return end_walk(walk, ROOT_OF_FILE_SYSTEM);
	__u64 parent = KERNEL_WORD(walk->mount, mount, mnt_parent);
	if (parent == walk->mount)
		return end_walk(walk, namespace_of_mount(parent) ? ROOT_OF_NAMESPACE : ROOT_OF_FILE_SYSTEM);
	walk->dentry = KERNEL_WORD(walk->mount, mount, mnt_mountpoint);
	walk->mount = parent;
	walk->top = root_of_mount(parent);
	return 0;
}

PROBE_INLINE void copy_path_name(const struct path_walk *walk, __u64 name_bytes)
{
	struct ring *ring = ring_of(bpf_get_smp_processor_id());
	if (!ring || walk->bytes > walk->copy_bytes)
		return;
	struct file_name_record *record = ring_at(ring, walk->position);
	char *to = record->path + at_most(walk->copy_bytes - walk->bytes, MOST_PATH_BYTES);
	*to = '/';
	bpf_probe_read_kernel(to + 1, at_most(name_bytes, MOST_PATH_BYTES),
	                      (void *)KERNEL_WORD(walk->dentry, dentry, d_name.name));
}

// Goes up one folder or mount; 1 at the end. It is global so that the verifier assumes nothing about the walk.
__noinline int take_path_step(struct path_walk *walk)
{
	if (!walk)
		return 1;
	__u64 dentry = walk->dentry;
	if (dentry == walk->top)
		return leave_mount(walk);
	__u64 parent = KERNEL_WORD(dentry, dentry, d_parent),
	      hash_and_length = KERNEL_WORD(dentry, dentry, d_name.hash);
	__u64 name_bytes = hash_and_length >> 32;
	if (!parent || (parent == dentry && walk->bytes) || walk->bytes + 1 + name_bytes > MOST_PATH_BYTES)
		return 1;
	walk->key = check_add(check_add(walk->key, dentry), hash_and_length);
	walk->bytes += 1 + name_bytes;
	if (walk->copy_bytes)
		copy_path_name(walk, name_bytes);
	walk->dentry = parent;
	return parent == dentry ? end_walk(walk, ROOT_NONE) : 0;
}

static long path_step(__u32 index, struct path_walk *walk)
{
	(void)index;
	return take_path_step(walk) ? 1 : 0;
}

PROBE_INLINE void walk_path(struct path_walk *walk, __u64 mount, __u64 dentry)
{
	walk->dentry = dentry;
	walk->mount = mount;
	walk->top = mount ? root_of_mount(mount) : KERNEL_WORD(KERNEL_WORD(dentry, dentry, d_sb), super_block, s_root);
	walk->key = 1;
	walk->bytes = 0;
	walk->root = ROOT_NOT_REACHED;
	bpf_loop(MOST_PATH_STEPS, path_step, walk, 0);
	walk->key = check_add(walk->key, walk->root);
}

// The first of a file system's mounts if `mount` is 0, and 0 after the last.
PROBE_INLINE __u64 next_mount(__u64 super, __u64 mount)
{
	if (bpf_core_field_exists(struct mount___linear, mnt_next_for_sb))
		return mount ? KERNEL_WORD(mount, mount___linear, mnt_next_for_sb)
		             : KERNEL_WORD(super, super_block___linear, s_mounts);
	if (!bpf_core_field_exists(struct mount___circular, mnt_instance))
		return 0;
	__u64 head = super + bpf_core_field_offset(struct super_block___circular, s_mounts);
	__u64 offset = bpf_core_field_offset(struct mount___circular, mnt_instance);
	__u64 link = read_kernel_word(mount ? mount + offset : head);
	return link && link != head ? link - offset : 0;
}

struct mount_search {
	__u64 dentry, super, mount;
	__u64 best, best_score;
};

// A mount in the recorder's namespace is best, and then one of the whole file system. 1 at the end.
__noinline int try_next_mount(struct mount_search *search)
{
	enum {
		USABLE = 1,
		WHOLE = 2,
		OURS = 4
	};
	if (!search)
		return 1;
	__u64 mount = search->mount = next_mount(search->super, search->mount);
	if (!mount)
		return 1;
	__u64 namespace = namespace_of_mount(mount), score = USABLE;
	if ((__u32)KERNEL_WORD(namespace, mnt_namespace___numbered, ns.inum) == config.mount_namespace)
		score |= OURS;
	if (root_of_mount(mount) == KERNEL_WORD(search->super, super_block, s_root))
		score |= WHOLE;
	if (!namespace || score <= search->best_score)
		return 0;
	struct path_walk walk = {};
	if (!(score & WHOLE))
		walk_path(&walk, mount, search->dentry);
	if (score & WHOLE || walk.root == ROOT_OF_NAMESPACE) {
		search->best = mount;
		search->best_score = score;
	}
	return search->best_score == (USABLE | WHOLE | OURS);
}

static long mount_step(__u32 index, struct mount_search *search)
{
	(void)index;
	return try_next_mount(search) ? 1 : 0;
}

PROBE_INLINE __u64 find_mount(__u64 super, __u64 dentry)
{
	struct mount_search search = {.dentry = dentry, .super = super};
	bpf_loop(MOST_MOUNTS_TRIED, mount_step, &search, 0);
	return search.best;
}

PROBE_INLINE bool is_unlinked(__u64 dentry)
{
	return !KERNEL_WORD(dentry, dentry, d_hash.pprev);
}

// One of the inode's entries in folders, if possible one that still exists; 0 if the kernel remembers none.
__noinline __u64 find_dentry(__u64 inode)
{
	__u64 offset = 0;
	if (bpf_core_field_exists(struct dentry___named_union, d_u.d_alias))
		offset = bpf_core_field_offset(struct dentry___named_union, d_u.d_alias);
	else if (bpf_core_field_exists(struct dentry___bare_union, d_alias))
		offset = bpf_core_field_offset(struct dentry___bare_union, d_alias);
	__u64 first = KERNEL_WORD(inode, inode, i_dentry.first), link = first;
	if (!offset || !first)
		return 0;
	for (int i = 0; link && i < MOST_LINKS_TRIED; i++, link = KERNEL_WORD(link, hlist_node, next))
		if (!is_unlinked(link - offset))
			return link - offset;
	return first - offset;
}

struct named_file {
	__u64 mount, dentry, super, inode_number, key;
	__u64 is_deleted;
};

__noinline int send_name(const struct named_file *file)
{
	struct ring *ring = hold_ring();
	if (!ring || !file)
		return false;
	struct path_walk walk = {.root = ROOT_NONE};
	if (file->dentry)
		walk_path(&walk, file->mount, file->dentry);
	__u64 first_key = walk.key;
	walk.copy_bytes = walk.bytes;
	struct reservation reserved;
	struct file_name_record *record =
	        record_begin(ring, RECORD_FILE_NAME, sizeof(*record) + ((walk.bytes + 7) & ~7), &reserved);
	if (!record)
		return false;
	walk.position = reserved.position;
	if (file->dentry)
		walk_path(&walk, file->mount, file->dentry);
	bool is_steady = walk.key == first_key;
	record->head.tid = TID_OUTSIDE;
	record->head.detail = walk.copy_bytes;
	record->key = is_steady ? file->key : 0;
	record->inode = file->inode_number;
	record->magic = KERNEL_WORD(file->super, super_block, s_magic);
	record->root = walk.root;
	record->is_deleted = file->is_deleted;
	bpf_probe_read_kernel(record->file_system, sizeof(record->file_system),
	                      (void *)file->super + bpf_core_field_offset(struct super_block, s_id));
	record_end(&record->head, &reserved);
	return is_steady;
}

// Fills in all but the key, and returns the hash of the path. A file whose mount leads nowhere, such as a layer of an
// overlay, is treated as one without a mount.
__noinline __u64 locate_file(struct named_file *file, __u64 inode)
{
	if (!file)
		return 0;
	if (file->dentry)
		inode = KERNEL_WORD(file->dentry, dentry, d_inode);
	else
		file->dentry = find_dentry(inode);
	file->inode_number = inode ? KERNEL_WORD(inode, inode, i_ino) : 0;
	if (!file->dentry) {
		file->super = KERNEL_WORD(inode, inode, i_sb);
		return file->super;
	}
	file->super = KERNEL_WORD(file->dentry, dentry, d_sb);
	file->is_deleted = is_unlinked(file->dentry) && KERNEL_WORD(file->dentry, dentry, d_parent) != file->dentry;
	struct path_walk walk = {};
	walk_path(&walk, file->mount, file->dentry);
	if (file->mount && walk.root == ROOT_OF_FILE_SYSTEM) {
		file->mount = 0;
		walk_path(&walk, 0, file->dentry);
	}
	// Entries that are in no folder have no hash of their name.
	if (walk.root == ROOT_NONE)
		return check_add(walk.key, read_kernel_word(KERNEL_WORD(file->dentry, dentry, d_name.name)));
	// Looking for the best mount is slow, so the first stands for all of them.
	__u64 first = file->mount ? 0 : next_mount(file->super, 0);
	return first ? check_add(check_add(walk.key, first), KERNEL_WORD(first, mount, mnt_mountpoint)) : walk.key;
}

__noinline __u64 find_name(__u64 vfsmount, __u64 dentry, __u64 inode)
{
	if (!SOURCE_IS_ON(file_names) || (!dentry && !inode))
		return 0;
	struct named_file file = {.dentry = dentry};
	if (vfsmount && dentry)
		file.mount = vfsmount - bpf_core_field_offset(struct mount, mnt);
	__u64 key = locate_file(&file, inode);
	key = file.key = check_add(check_add(key, file.inode_number), file.is_deleted) | 1;
	__u32 set = learned_set(key, SENT_NAME_SETS, 1);
	struct sent_names *sent = bpf_map_lookup_elem(&file_names_sent, &set);
	if (!sent)
		return 0;
	for (int way = 0; way < SENT_NAME_WAYS; way++)
		if (sent->keys[way] == key)
			return key;
	if (!file.mount && file.dentry)
		file.mount = find_mount(file.super, file.dentry);
	// Only a name that has been sent is noted, so one that was lost is sent again.
	if (!send_name(&file))
		return 0;
	for (int way = SENT_NAME_WAYS - 1; way > 0; way--)
		sent->keys[way] = sent->keys[way - 1];
	sent->keys[0] = key;
	return key;
}
