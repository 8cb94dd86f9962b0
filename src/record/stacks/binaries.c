#include "record/stacks/binaries.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/units.h"
#include "record/clock.h"
#include "record/stacks/binary_opening.h"

// The rings hold about this much at the default rate.
#define PATIENCE_NS (400 * NS_PER_MS)
#define BRIEF_PATIENCE_NS (20 * NS_PER_MS)
// While they have room. Commands take a recorder that is silent for 3 s to be stuck.
#define MOST_PATIENCE_NS (2 * NS_PER_S)

// A program that is run again and again should not be parsed each time. A trace that goes to one file gets its lines
// from the open files at the end, so it keeps them for longer.
#define KEEP_FOR_SEGMENTS_NS (10 * NS_PER_S)
#define KEEP_FOR_A_FILE_NS (120 * NS_PER_S)

enum {
	MOST_FAILED_OPENS = 8,
	MOST_UNUSED = 512
};

// Keeps the root folder of a live process, so that its files can be found after it has gone.
static void update_root(struct binaries *binaries, const struct mapping_notice *notice, struct mapper *mapper)
{
	SCOPED(fd) int fd = open_in_proc(notice, "root", true);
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

static struct opening *opening_start(struct binaries *binaries, const struct mapping_notice *notice,
                                     struct mapper *mapper, enum sought sought)
{
	update_root(binaries, notice, mapper);
	struct opening *opening = mem_alloc(sizeof(*opening));
	*opening = (struct opening){*notice, mapper->root_fd, sought, mapper->uid, .fd = -1};
	opening->notice.path = notice->path ? mem_strdup(notice->path) : NULL;
	opening->job = job_start(opening_search, opening);
	return opening;
}

// Stacks are cut wherever they reach a file that is late, so a busy machine or disk is waited for. But after one such
// file, others may block only briefly: a stalled file system must not cost events again and again.
static bool wait_for_file(struct binaries *binaries, struct job **job)
{
	int64_t start_ns = clock_ns(CLOCK_MONOTONIC);
	bool is_patient = start_ns >= binaries->impatient_until_ns;
	if (job_wait(job, is_patient ? PATIENCE_NS : BRIEF_PATIENCE_NS))
		return true;
	while (clock_ns(CLOCK_MONOTONIC) - start_ns < MOST_PATIENCE_NS && rings_can_wait(binaries->rings) &&
	       (is_patient || !job_is_blocked(*job)))
		if (job_wait(job, BRIEF_PATIENCE_NS))
			return true;
	binaries->impatient_until_ns = clock_ns(CLOCK_MONOTONIC) + 5 * NS_PER_S;
	return false;
}

static int open_in_time(struct binaries *binaries, const struct mapping_notice *notice, struct mapper *mapper,
                        enum sought sought)
{
	struct opening *opening = opening_start(binaries, notice, mapper, sought);
	if (!wait_for_file(binaries, &opening->job)) {
		vec_push(&binaries->late, opening);
		return -1;
	}
	int fd = MOVE_FD(opening->fd);
	opening_free(opening);
	return fd;
}

int binaries_open_jitdump(struct binaries *binaries, const struct mapping_notice *notice, struct mapper *mapper)
{
	return open_in_time(binaries, notice, mapper, SOUGHT_JITDUMP);
}

static void load_tables(void *image)
{
	image_load_tables(image);
}

const struct unwind_tables *binaries_tables(struct binaries *binaries, struct binary *binary)
{
	if (binary->image && !EXCHANGE(binary->tables_asked, true)) {
		binary->loading = job_start(load_tables, binary->image);
		wait_for_file(binaries, &binary->loading);
		binaries->has_unnamed = true;
	}
	return binary->image && job_wait(&binary->loading, 0) ? image_tables(binary->image) : NULL;
}

static struct binary *binary_create(enum code_kind kind, const char *name, const char *path)
{
	struct binary *binary = mem_alloc(sizeof(*binary));
	*binary = (struct binary){
	        .kind = kind,
	        .name = mem_strdup(name),
	        .path = path ? mem_strdup(path) : NULL,
	        .root_fd = -1,

	};
	return binary;
}

static void binary_close(struct binary *binary)
{
	names_free(MOVE(binary->names));
	image_free(MOVE(binary->image));
	if (binary->kind == CODE_JIT)
		jit_files_cleanup(&binary->jit);
	binary->root_fd = -1;
	binary->is_closed = true;
}

static void binary_free(struct binary *binary)
{
	binary_close(binary);
	frame_set_cleanup(&binary->frames);
	free(binary->name);
	free(binary->path);
	free(binary);
}

static struct binary *define(struct binaries *binaries, struct binary *binary)
{
	binary->build_id_text = build_id_text(&binary->build_id);
	binary->frames = (struct frame_set){binary->kind, binary->name, binary->path,
	                                    binary->build_id.size ? binary->build_id_text.text : NULL};
	binary->mapped_ns = binaries->census_ns;
	vec_push(&binaries->all, binary);
	return binary;
}

// By the inode, or by a build id if there is one. Any user can give a file any build id, so only root's files are
// shared between users.
static struct binary **slot_for(struct binaries *binaries, const struct mapping_notice *notice,
                                const struct build_id *build_id, uint32_t uid)
{
	SCOPED(buffer) struct buffer key = {0};
	buffer_add(&key, &uid, sizeof(uid));
	if (build_id && build_id->size)
		buffer_add(&key, build_id, 1 + build_id->size);
	else
		buffer_add(&key, (uint64_t[]){0, notice->device, notice->inode}, 3 * sizeof(uint64_t));
	buffer_add_text(&key, notice->path);
	uint32_t id = strings_intern(&binaries->keys, key.items, key.count);
	vec_extend_to(&binaries->by_key, id + 1);
	return &binaries->by_key.items[id];
}

// A file that was rewritten in place keeps its inode, and one that was restored has its old build id again.
static bool is_usable(const struct binary *binary)
{
	return binary && binary->image && !binary->has_offsets && image_unchanged(binary->image);
}

// Takes the image that a finished search found.
static struct binary *add_file(struct binaries *binaries, struct opening *opening)
{
	// Each container has its own inode for the same file.
	const struct mapping_notice *notice = &opening->notice;
	struct build_id build_id = *image_build_id(opening->image);
	uint32_t uid = opening->owner ? opening->uid : 0;
	// By its owner: a program is mapped before its exec is reported, while its process may still pass for root.
	struct binary *binary = *slot_for(binaries, notice, &build_id, opening->owner);
	if (!is_usable(binary)) {
		binary = binary_create(CODE_ELF, basename(notice->path), notice->path);
		binary->image = MOVE(opening->image);
		binary->build_id = build_id;
		binary->root_fd = opening->root_fd;
		binaries->parsed_count++;
		*slot_for(binaries, notice, &build_id, opening->owner) = define(binaries, binary);
	}
	return *slot_for(binaries, notice, NULL, uid) = binary;
}

// Its frames are offsets in the file, not linked addresses, so it gets no build id to be named by later.
static struct binary *add_stand_in(struct binaries *binaries, const struct mapping_notice *notice, uint32_t uid)
{
	struct binary *binary = binary_create(CODE_ELF, basename(notice->path), notice->path);
	return *slot_for(binaries, notice, NULL, uid) = define(binaries, binary);
}

struct binary *binaries_find_file(struct binaries *binaries, const struct mapping_notice *notice, struct mapper *mapper)
{
	struct binary *binary = *slot_for(binaries, notice, NULL, 0);
	if (is_usable(binary) || (mapper->uid && is_usable(binary = *slot_for(binaries, notice, NULL, mapper->uid)))) {
		binary->mapped_ns = binaries->census_ns;
		return binary;
	}
	// A file that could not be had is tried a few times, since the process that mapped it may have gone too soon.
	struct binary *stand_in = binary && !binary->image ? binary : NULL;
	if (stand_in && (stand_in->is_late || stand_in->failed_opens >= MOST_FAILED_OPENS))
		return stand_in;

	struct opening *opening = opening_start(binaries, notice, mapper, SOUGHT_IMAGE);
	bool is_done = wait_for_file(binaries, &opening->job);
	if (is_done && opening->image) {
		binary = add_file(binaries, opening);
	} else {
		binary = stand_in ? stand_in : add_stand_in(binaries, notice, mapper->uid);
		binary->failed_opens++;
		opening->is_late = binary->is_late = !is_done;
	}
	opening->stand_in = binary;
	if (is_done)
		opening_free(opening);
	else
		vec_push(&binaries->late, opening);
	return binary;
}

static void end_lateness(struct binaries *binaries, struct opening *opening)
{
	struct binary *stand_in = opening->stand_in;
	stand_in->is_late = false;
	if (!opening->stand_in_image)
		return;
	stand_in->image = MOVE(opening->stand_in_image);
	stand_in->build_id = *image_build_id(stand_in->image);
	stand_in->root_fd = opening->root_fd;
	stand_in->has_offsets = binaries->has_unnamed = true;
}

bool binaries_take_late(struct binaries *binaries, struct binary **stand_in_out, struct binary **binary_out)
{
	for (size_t i = binaries->late.count; i--;) {
		struct opening *opening = binaries->late.items[i];
		if (!job_wait(&opening->job, 0))
			continue;
		binaries->late.items[i] = binaries->late.items[--binaries->late.count];
		*stand_in_out = opening->stand_in;
		*binary_out = opening->image ? add_file(binaries, opening) : NULL;
		if (opening->stand_in)
			end_lateness(binaries, opening);
		opening_free(opening);
		if (*binary_out)
			return true;
	}
	return false;
}

void binaries_await_late(struct binaries *binaries)
{
	int64_t until_ns = clock_ns(CLOCK_MONOTONIC) + MOST_PATIENCE_NS;
	bool all_came = true;
	VEC_FOR(opening, &binaries->late)
		all_came &= job_wait(&(*opening)->job, MAX(until_ns - clock_ns(CLOCK_MONOTONIC), 0));
	VEC_FOR(binary, &binaries->all)
		all_came &= job_wait(&(*binary)->loading, MAX(until_ns - clock_ns(CLOCK_MONOTONIC), 0));
	if (all_came)
		binaries->impatient_until_ns = 0;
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

struct binary *binaries_add_jit(struct binaries *binaries, const struct mapping_notice *notice, struct mapper *mapper)
{
	struct binary *binary = binary_create(CODE_JIT, "[jit]", NULL);
	// A /tmp that is a mount of its own would go with the process's namespace.
	jit_files_init(&binary->jit, open_in_time(binaries, notice, mapper, SOUGHT_TMP));
	binary->root_fd = mapper->root_fd;
	return define(binaries, binary);
}

void binaries_begin_census(struct binaries *binaries, int64_t now_ns)
{
	binaries->census_ns = now_ns;
	VEC_FOR(root, &binaries->roots)
		root->is_used = false;
	VEC_FOR(opening, &binaries->late) {
		binaries_keep_root(binaries, (*opening)->root_fd);
		if ((*opening)->stand_in)
			(*opening)->stand_in->mapped_ns = now_ns;
	}
	for (size_t i = 0; i < COUNT_OF(binaries->vdso); i++)
		if (binaries->vdso[i])
			binaries->vdso[i]->mapped_ns = now_ns;
}

void binaries_keep_root(struct binaries *binaries, int root_fd)
{
	VEC_FOR(root, &binaries->roots)
		root->is_used |= root->fd == root_fd;
}

static bool has_its_names(const struct binaries *binaries, const struct binary *binary)
{
	size_t count = binary->frames.addresses.count;
	if (binary->kind == CODE_JIT)
		return binary->frames.named_count == count || !binary->process_ended;
	return !binary->image ||
	       (binaries->tree->can_be_copied ? binary->frames.named_count : binary->deeply_named_count) == count;
}

static void drop_closed_keys(struct binaries *binaries)
{
	SCOPED(strings) struct strings keys = EXCHANGE(binaries->keys, (struct strings){0});
	size_t kept = 1;
	for (uint32_t id = 1; id < binaries->by_key.count; id++) {
		struct binary *binary = binaries->by_key.items[id];
		if (!binary || binary->is_closed)
			continue;
		struct string key = strings_get(&keys, id);
		strings_intern(&binaries->keys, key.text, key.length);
		binaries->by_key.items[kept++] = binary;
	}
	binaries->by_key.count = MIN(kept, binaries->by_key.count);
}

static void close_unused_roots(struct binaries *binaries)
{
	VEC_FOR(binary, &binaries->all)
		binaries_keep_root(binaries, (*binary)->root_fd);
	size_t kept = 0;
	VEC_FOR(root, &binaries->roots) {
		if (root->is_used)
			binaries->roots.items[kept++] = *root;
		else
			close(root->fd);
	}
	binaries->roots.count = kept;
}

bool binaries_close_unused(struct binaries *binaries)
{
	int64_t keep_ns = binaries->tree->can_be_copied ? KEEP_FOR_SEGMENTS_NS : KEEP_FOR_A_FILE_NS;
	size_t count = binaries->all.count, first_kept = count, unused_count = 0;
	// The newest are the likeliest to be run again.
	for (size_t i = count; i--;) {
		struct binary *binary = binaries->all.items[i];
		int64_t unused_ns = binaries->census_ns - binary->mapped_ns;
		binary->is_due =
		        unused_ns && (binary->kind == CODE_JIT || unused_ns >= keep_ns || ++unused_count > MOST_UNUSED);
		if (binary->is_due && !binary->is_being_named && job_wait(&binary->loading, 0) &&
		    has_its_names(binaries, binary)) {
			binary_close(binary);
			vec_push(&binaries->closed, binary);
		} else {
			binaries->all.items[--first_kept] = binary;
		}
	}
	if (first_kept) {
		binaries->all.count -= first_kept;
		memmove(binaries->all.items, binaries->all.items + first_kept,
		        binaries->all.count * sizeof(struct binary *));
		drop_closed_keys(binaries);
	}
	if (!binaries->tree->can_be_copied)
		binaries_drop_closed(binaries);
	close_unused_roots(binaries);
	return first_kept;
}

void binaries_reset(struct binaries *binaries)
{
	VEC_FOR(binary, &binaries->all) {
		frame_set_reset(&(*binary)->frames);
		(*binary)->deeply_named_count = 0;
	}
	VEC_FOR(binary, &binaries->closed)
		frame_set_reset(&(*binary)->frames);
}

void binaries_drop_closed(struct binaries *binaries)
{
	size_t kept = 0;
	VEC_FOR(binary, &binaries->closed) {
		if (binaries->tree->can_be_copied && (*binary)->frames.binary)
			binaries->closed.items[kept++] = *binary;
		else
			binary_free(*binary);
	}
	binaries->closed.count = kept;
}

void binaries_cleanup(struct binaries *binaries)
{
	VEC_FOR(binary, &binaries->closed)
		binary_free(*binary);
	vec_free(&binaries->closed);
	VEC_FOR(binary, &binaries->all)
		if (job_wait(&(*binary)->loading, 0))
			binary_free(*binary);
	// A job that is still stuck keeps its memory.
	VEC_FOR(opening, &binaries->late)
		if (job_wait(&(*opening)->job, 0))
			opening_free(*opening);
	vec_free(&binaries->late);
	VEC_FOR(root, &binaries->roots)
		close(root->fd);
	vec_free(&binaries->all);
	vec_free(&binaries->by_key);
	vec_free(&binaries->roots);
	strings_cleanup(&binaries->keys);
}
