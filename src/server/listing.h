// The list of a folder's traces. What takes reading a whole trace to learn is remembered until the file changes.
#pragma once

#include "server/folder.h"

struct listed_trace {
	char *name;
	struct stat file;
	struct stat file_when_read; // zeroed if it has not been read
	int64_t length_ns;          // -1 if unknown
	bool finished;
	char *last_mark, *problem; // or NULL
};

// Zeroed, it is empty. One thread at a time.
struct listing {
	VEC(struct listed_trace) traces; // the newest first
	size_t count;                    // with those that are too many to list
};

// It reads traces only for a moment, and leaves the rest to the next call.
bool listing_update(struct listing *listing, int folder_fd, struct error *err);

void listing_cleanup(struct listing *listing);

// Whether these are of one file with the same contents.
bool is_unchanged(const struct stat *before, const struct stat *now);
