// A program's memfd (base/channel_layout.h): finding it, making sure that it cannot shrink or block, and holding a
// slot.
#pragma once

#include <linux/futex.h>
#include <sys/types.h>

#include "base/channel_layout.h"
#include "base/vec.h"

struct channel_file {
	struct channel_anchor *anchor;   // NULL if it is closed
	struct channel_control *control; // NULL until it has a slot
	unsigned slot;
	uint64_t inode;
};

struct channel_fds {
	int *items;
	size_t count, capacity;
};

// Opens the files that seem to be the process's channels, other than those that `is_known`.
void channel_files_find(uint32_t pid, bool (*is_known)(const void *context, uint64_t inode), const void *context,
                        struct channel_fds *fds);

// Whether it is sealed memory of the right size. Asking cannot block, whatever it is.
bool channel_file_is_sound(int fd);

// For a file that is sound. False if it holds no channel. The descriptor stays the caller's.
bool channel_file_open(int fd, struct channel_file *file_out);

// Takes the slot in which the program has accepted this offer. With a `request`, takes any other if there is none.
// The owner is this thread, or stays CHANNEL_OFFERED if the kernel is not to report its death.
bool channel_file_claim(struct channel_file *file, int fd, const struct channel_offer *offer, const char *request,
                        uint32_t owner);

// Turns the program off and frees the slot's memory.
void channel_file_release(const struct channel_file *file, uint64_t token);

void channel_file_close(struct channel_file *file);

// What makes the slot's owner a robust futex: an entry in memory of our own, CHANNEL_PAGE_BYTES before it.
static inline struct robust_list *channel_file_link(const struct channel_file *file)
{
	return (struct robust_list *)((char *)&file->anchor->slots[file->slot].owner - CHANNEL_PAGE_BYTES);
}
