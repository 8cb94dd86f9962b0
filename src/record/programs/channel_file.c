#include "record/programs/channel_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/fd_path.h"
#include "base/parse.h"
#include "record/tasks.h"

#define MAPPED_NAME " /memfd:" CHANNEL_FILE_NAME " (deleted)\n"

enum {
	MOST_MAPS_BYTES = 64 << 20,
	MOST_FOUND = 64
};

// Of every memfd. Unlike a look at the file system, this needs no answer from a server.
static bool is_memory(int fd)
{
	SCOPED(fd) int own = memfd_create("", MFD_CLOEXEC);
	struct statx ours, theirs;
	int flags = AT_EMPTY_PATH | AT_STATX_DONT_SYNC;
	return !statx(own, "", flags, 0, &ours) && !statx(fd, "", flags, 0, &theirs) &&
	       ours.stx_dev_major == theirs.stx_dev_major && ours.stx_dev_minor == theirs.stx_dev_minor;
}

static int open_mapping(uint32_t pid, unsigned long start, unsigned long end)
{
	char path[80];
	snprintf(path, sizeof(path), "/proc/%u/map_files/%lx-%lx", pid, start, end);
	SCOPED(fd) int place = open(path, O_PATH | O_CLOEXEC);
	return place >= 0 && is_memory(place) ? open(fd_path(place).text, O_RDWR | O_CLOEXEC | O_NONBLOCK) : -1;
}

void channel_files_find(uint32_t pid, bool (*is_known)(const void *context, uint64_t inode), const void *context,
                        struct channel_fds *fds)
{
	SCOPED(buffer) struct buffer maps = {0};
	proc_read(pid, "maps", &maps, MOST_MAPS_BYTES);
	char *text = buffer_text(&maps);
	for (char *name; fds->count < MOST_FOUND && (name = strstr(text, MAPPED_NAME));
	     text = name + strlen(MAPPED_NAME)) {
		*name = '\0';
		char *at = strrchr(text, '\n');
		unsigned long start = strtoul(at ? at + 1 : text, &at, 16), end = strtoul(at + !!*at, &at, 16);
		static const char first_page[] = " rw-s 00000000 ";
		if (!starts_with(at, first_page) ||
		    is_known(context, strtoull(strchrnul(at + strlen(first_page), ' '), NULL, 10)))
			continue;
		int fd = open_mapping(pid, start, end);
		if (fd >= 0)
			vec_push(fds, fd);
	}
}

bool channel_file_is_sound(int fd)
{
	// Only memory has seals. Huge pages have them too, but may be missing when they are touched.
	int seals = fcntl(fd, F_GET_SEALS);
	struct statfs system;
	struct stat status;
	return seals >= 0 && seals & F_SEAL_SHRINK && !fstatfs(fd, &system) && system.f_type == TMPFS_MAGIC &&
	       !fstat(fd, &status) && status.st_size == CHANNEL_FILE_BYTES;
}

bool channel_file_open(int fd, struct channel_file *file_out)
{
	struct stat status;
	char *pages =
	        mmap(NULL, 2 * (size_t)CHANNEL_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (pages == MAP_FAILED)
		return false;
	*file_out = (struct channel_file){.anchor = (void *)(pages + CHANNEL_PAGE_BYTES)};
	if (fstat(fd, &status) ||
	    mmap(file_out->anchor, CHANNEL_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) ==
	            MAP_FAILED ||
	    __atomic_load_n(&file_out->anchor->magic, __ATOMIC_ACQUIRE) != CHANNEL_MAGIC) {
		channel_file_close(file_out);
		return false;
	}
	file_out->inode = status.st_ino;
	return true;
}

static bool map_area(struct channel_file *file, int fd, unsigned slot)
{
	void *area = channel_reserve(CHANNEL_AREA_BYTES);
	if (area == MAP_FAILED)
		return false;
	if (mmap(area, CHANNEL_AREA_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_NORESERVE, fd,
	         (off_t)channel_area_offset(slot)) == MAP_FAILED) {
		munmap(area, CHANNEL_AREA_BYTES);
		return false;
	}
	madvise(area, CHANNEL_AREA_BYTES, MADV_DONTDUMP);
	madvise(area, CHANNEL_AREA_BYTES, MADV_DONTFORK);
	file->control = area;
	file->slot = slot;
	return true;
}

static bool take_unused(struct channel_file *file, int fd, const struct channel_offer *offer, const char *request,
                        uint32_t owner)
{
	struct channel_anchor *anchor = file->anchor;
	if (anchor->gate && anchor->clock != offer->clock)
		return false;
	// They take turns, so that a thread which is late in noticing the end of one recording does not disturb the
	// next.
	for (unsigned first = anchor->changes / 3, i = 0; i < CHANNEL_SLOTS; i++) {
		unsigned slot = (first + i) % CHANNEL_SLOTS;
		struct channel_slot *place = &anchor->slots[slot];
		uint32_t before = __atomic_load_n(&place->owner, __ATOMIC_ACQUIRE);
		if ((before != CHANNEL_FREE && before < CHANNEL_OWNER_DIED) ||
		    !channel_change_owner(place, before, CHANNEL_CHANGING))
			continue;
		if (!map_area(file, fd, slot)) {
			channel_change_owner(place, CHANNEL_CHANGING, before);
			return false;
		}
		place->epoch = channel_next_change(anchor);
		place->token = offer->token;
		anchor->clock = offer->clock;
		anchor->has_unheard_child[slot] = false;
		madvise(file->control, CHANNEL_AREA_BYTES, MADV_REMOVE);
		snprintf(file->control->request, sizeof(file->control->request), "%s", request);
		channel_change_owner(place, CHANNEL_CHANGING, owner);
		channel_set_gate(anchor, slot, true);
		return true;
	}
	return false;
}

bool channel_file_claim(struct channel_file *file, int fd, const struct channel_offer *offer, const char *request,
                        uint32_t owner)
{
	for (unsigned slot = 0; slot < CHANNEL_SLOTS; slot++) {
		struct channel_slot *place = &file->anchor->slots[slot];
		if (place->token != offer->token || !channel_change_owner(place, CHANNEL_OFFERED, owner))
			continue;
		if (!map_area(file, fd, slot))
			channel_change_owner(place, owner, CHANNEL_OWNER_DIED);
		return file->control;
	}
	return request && take_unused(file, fd, offer, request, owner);
}

void channel_file_release(const struct channel_file *file, uint64_t token)
{
	struct channel_slot *place = &file->anchor->slots[file->slot];
	if (place->token != token || !channel_change_owner(place, place->owner, CHANNEL_CHANGING))
		return;
	channel_set_gate(file->anchor, file->slot, false);
	madvise(file->control, CHANNEL_AREA_BYTES, MADV_REMOVE);
	place->token = 0;
	channel_change_owner(place, CHANNEL_CHANGING, CHANNEL_FREE);
}

void channel_file_close(struct channel_file *file)
{
	if (file->control)
		munmap(file->control, CHANNEL_AREA_BYTES);
	if (file->anchor)
		munmap((char *)file->anchor - CHANNEL_PAGE_BYTES, 2 * (size_t)CHANNEL_PAGE_BYTES);
	*file = (struct channel_file){0};
}
