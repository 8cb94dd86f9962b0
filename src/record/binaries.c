#include "record/binaries.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/units.h"

// The rings hold about this much at the default rate.
#define PATIENCE_NS (400 * NS_PER_MS)

enum {
	MOST_FAILED_OPENS = 8
};

// A search for the file behind a mapping. It runs as a job, so it shares nothing.
struct opening {
	struct mapping_notice notice;
	int root_fd;
	bool is_jitdump;
	uint32_t uid;

	struct image *image;
	int jitdump_fd;
	uid_t owner;
};

// Keeps the root folder of a live process, so that its files can be found after it has gone.
static void update_root(struct binaries *binaries, struct mapper *mapper)
{
	char path[40];
	snprintf(path, sizeof(path), "/proc/%u/root", mapper->pid);
	SCOPED(fd) int fd = open(path, O_PATH | O_CLOEXEC);
	if (fd < 0 && mapper->root_fd < 0)
		fd = open("/", O_PATH | O_CLOEXEC);
	struct statx status;
	if (fd < 0 || statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, &status))
		return;
	VEC_FOR(root, &binaries->roots) {
		if (root->mount == status.stx_mnt_id && root->inode == status.stx_ino) {
			mapper->root_fd = root->fd;
			return;
		}
	}
	mapper->root_fd = fd;
	vec_push(&binaries->roots, (struct root){status.stx_mnt_id, status.stx_ino, MOVE_FD(fd)});
}

static bool same_build_id(const struct build_id *a, const struct build_id *b)
{
	return a->size == b->size && !memcmp(a->bytes, b->bytes, a->size);
}

// Takes the file if it is the one that was mapped. Devices are not compared: overlays and btrfs report two.
static bool accept_file(struct opening *opening, int file)
{
	SCOPED(fd) int fd = file;
	const struct mapping_notice *notice = &opening->notice;
	struct stat status;
	if (fd < 0 || fstat(fd, &status) || (!notice->build_id.size && status.st_ino != notice->inode))
		return false;
	opening->owner = status.st_uid;
	if (opening->is_jitdump) {
		opening->jitdump_fd = status.st_uid == opening->uid ? MOVE_FD(fd) : -1;
		return true;
	}
	SCOPED(image) struct image *image = NULL;
	if (!image_open(MOVE_FD(fd), &image, &(struct error){0}) ||
	    (notice->build_id.size && !same_build_id(image_build_id(image), &notice->build_id)))
		return false;
	opening->image = MOVE(image);
	return true;
}

static void search_for_file(void *context)
{
	struct opening *opening = context;
	const struct mapping_notice *notice = &opening->notice;
	char mapped[80], program[40];
	snprintf(mapped, sizeof(mapped), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, notice->pid, notice->start,
	         notice->start + notice->size);
	snprintf(program, sizeof(program), "/proc/%u/exe", notice->pid);
	(void)(accept_file(opening, file_open_regular(AT_FDCWD, mapped)) ||
	       accept_file(opening, file_open_regular(opening->root_fd, notice->path)) ||
	       accept_file(opening, file_open_regular(AT_FDCWD, program)) ||
	       accept_file(opening, file_open_regular(AT_FDCWD, notice->path)));
}

static struct opening *opening_create(struct binaries *binaries, const struct mapping_notice *notice,
                                      struct mapper *mapper)
{
	update_root(binaries, mapper);
	struct opening *opening = mem_alloc(sizeof(*opening));
	*opening =
	        (struct opening){.notice = *notice, .root_fd = mapper->root_fd, .uid = mapper->uid, .jitdump_fd = -1};
	opening->notice.pid = mapper->pid;
	opening->notice.path = mem_strdup(notice->path);
	return opening;
}

static void opening_free(struct opening *opening)
{
	free(opening->notice.path);
	free(opening);
}

int binaries_open_jitdump(struct binaries *binaries, const struct mapping_notice *notice, struct mapper *mapper)
{
	struct opening *opening = opening_create(binaries, notice, mapper);
	opening->is_jitdump = true;
	struct job *job = job_start(search_for_file, opening);
	if (!job_wait(&job, PATIENCE_NS))
		return -1; // the job keeps its memory
	int fd = opening->jitdump_fd;
	opening_free(opening);
	return fd;
}

static bool settle(struct binary *binary, int64_t patience_ns)
{
	if (!job_wait(&binary->job, patience_ns))
		return false;
	if (binary->opening) {
		binary->image = binary->opening->image;
		binary->failed_opens += !binary->image;
		opening_free(MOVE(binary->opening));
	}
	return true;
}

struct image *binary_image(struct binary *binary)
{
	return settle(binary, 0) ? binary->image : NULL;
}

static void load_tables(void *image)
{
	image_load_tables(image);
}

const struct unwind_tables *binary_tables(struct binary *binary)
{
	if (!binary_image(binary))
		return NULL;
	if (!EXCHANGE(binary->tables_asked, true)) {
		binary->job = job_start(load_tables, binary->image);
		if (!settle(binary, PATIENCE_NS))
			return NULL;
	}
	return image_tables(binary->image);
}

static struct binary *binary_create(enum code_kind kind, const char *name, const char *path)
{
	struct binary *binary = mem_alloc(sizeof(*binary));
	*binary = (struct binary){
	        .kind = kind,
	        .name = mem_strdup(name),
	        .path = path ? mem_strdup(path) : NULL,
	        .root_fd = -1,
	        .jit.dump_fd = -1,
	};
	return binary;
}

static void binary_free(struct binary *binary)
{
	names_cleanup(&binary->names);
	image_cleanup(&binary->image);
	frame_set_cleanup(&binary->frames);
	fd_cleanup(&binary->jit.dump_fd);
	free(binary->name);
	free(binary->path);
	free(binary);
}

static struct binary *define(struct binaries *binaries, struct binary *binary)
{
	char hex[2 * BUILD_ID_MOST_BYTES + 1];
	for (size_t i = 0; i < binary->build_id.size; i++)
		snprintf(hex + 2 * i, 3, "%02x", binary->build_id.bytes[i]);
	stack_tree_add_binary(binaries->tree, &binary->frames, binary->kind, binary->name, binary->path,
	                      binary->build_id.size ? hex : NULL);
	vec_push(&binaries->all, binary);
	return binary;
}

// Any user can give a file any build id, so only root's files are shared between users.
static struct binary **slot_for(struct binaries *binaries, const struct mapping_notice *notice, uint32_t uid)
{
	SCOPED(buffer) struct buffer key = {0};
	buffer_add(&key, &uid, sizeof(uid));
	buffer_add(&key, &notice->build_id, 1 + notice->build_id.size);
	if (!notice->build_id.size)
		buffer_add(&key, (uint64_t[]){notice->device, notice->inode}, 2 * sizeof(uint64_t));
	buffer_add_text(&key, notice->path);
	uint32_t id = strings_intern(&binaries->keys, key.items, key.count);
	vec_extend_to(&binaries->by_key, id + 1);
	return &binaries->by_key.items[id];
}

// Returns whether the file belongs to root.
static bool open_binary(struct binaries *binaries, struct binary *binary, const struct mapping_notice *notice,
                        struct mapper *mapper)
{
	binary->opening = opening_create(binaries, notice, mapper);
	binary->root_fd = mapper->root_fd;
	binary->job = job_start(search_for_file, binary->opening);
	bool is_roots = job_wait(&binary->job, PATIENCE_NS) && binary->opening->image && !binary->opening->owner;
	settle(binary, 0);
	return is_roots;
}

// A file that was rewritten in place keeps its inode, and one that was restored has its old build id again.
static bool is_current(struct binary *binary)
{
	return binary && (!binary_image(binary) || image_unchanged(binary->image));
}

static struct binary *add_file(struct binaries *binaries, const struct mapping_notice *notice, struct mapper *mapper)
{
	struct binary *binary = binary_create(CODE_ELF, basename(notice->path), notice->path);
	uint32_t uid = open_binary(binaries, binary, notice, mapper) ? 0 : mapper->uid;
	struct mapping_notice identified = *notice;
	if (binary->image)
		identified.build_id = *image_build_id(binary->image);
	binary->build_id = identified.build_id;

	// /proc names a file by its inode, and perf's records by its build id.
	struct binary *known = *slot_for(binaries, &identified, uid);
	if (binary->image && is_current(known) && known->image) {
		binary_free(binary);
		return *slot_for(binaries, notice, uid) = known;
	}
	binaries->parsed_count += binary->image != NULL;
	*slot_for(binaries, &identified, uid) = binary;
	return *slot_for(binaries, notice, uid) = define(binaries, binary);
}

struct binary *binaries_find_file(struct binaries *binaries, const struct mapping_notice *notice, struct mapper *mapper)
{
	struct binary *binary = *slot_for(binaries, notice, 0);
	if (!binary)
		binary = *slot_for(binaries, notice, mapper->uid);
	if (!is_current(binary))
		return add_file(binaries, notice, mapper);
	if (binary->image || binary->job || binary->failed_opens >= MOST_FAILED_OPENS)
		return binary;
	// The process that mapped it first may have gone too soon. Its frames are file offsets, so they stay apart.
	struct binary *again = add_file(binaries, notice, mapper);
	again->failed_opens += binary->failed_opens;
	return again;
}

struct binary *binaries_find_vdso(struct binaries *binaries, bool is_32_bit)
{
	if (binaries->vdso[is_32_bit])
		return binaries->vdso[is_32_bit];
	struct binary *binary = binary_create(CODE_ELF, "[vdso]", NULL);
	if (image_open_vdso(is_32_bit, &binary->image, &(struct error){0}))
		binary->build_id = *image_build_id(binary->image);
	return binaries->vdso[is_32_bit] = define(binaries, binary);
}

struct binary *binaries_add_jit(struct binaries *binaries, struct mapper *mapper, struct jit_files files)
{
	struct binary *binary = binary_create(CODE_JIT, "[jit]", NULL);
	update_root(binaries, mapper);
	binary->root_fd = mapper->root_fd;
	binary->jit = files;
	return define(binaries, binary);
}

void binaries_cleanup(struct binaries *binaries)
{
	VEC_FOR(binary, &binaries->all)
		if (settle(*binary, 0))
			binary_free(*binary);
	VEC_FOR(root, &binaries->roots)
		close(root->fd);
	vec_free(&binaries->all);
	vec_free(&binaries->by_key);
	vec_free(&binaries->roots);
	strings_cleanup(&binaries->keys);
}
