// Finds the file behind a mapping, and checks that it is the one that was mapped. Part of binaries.c.
#pragma once

#include <stdatomic.h>

#include "record/stacks/binaries.h"

enum sought {
	SOUGHT_IMAGE,
	SOUGHT_JITDUMP,
	SOUGHT_TMP // the /tmp of the process's root, where its perf map is
};

// One search. It runs as a job, so it shares nothing.
struct opening {
	struct mapping_notice notice;
	int root_fd;
	enum sought sought;
	uint32_t uid;
	atomic_bool is_late;

	struct image *image, *stand_in_image;
	int fd; // of what is not an image
	uid_t owner;

	// The recorder's own.
	struct job *job;
	struct binary *stand_in;
};

// The job, whose context is a struct opening.
void opening_search(void *context);
void opening_free(struct opening *opening);

// /proc describes a process only through a live thread: the first, or else the one that mapped the file.
int open_in_proc(const struct mapping_notice *notice, const char *name, bool is_folder);
