// Where a process keeps the names of the code that it generates, held so that they can be read after it has gone.
#pragma once

#include <stdint.h>

#include "base/vec.h"
#include "symbols/jit.h"

struct jit_author {
	uint32_t own_pid, uid;
	int64_t start_ns;  // by the probes' clock
	int dump_fd;       // or -1
	uint64_t until_ns; // for an ancestor, the time of the fork by CLOCK_MONOTONIC; else UINT64_MAX
};

// A forked child runs the code of its ancestors until it replaces it, so their files count too.
struct jit_files {
	int tmp_fd; // the process's /tmp, or -1
	struct jit_author own;
	VEC(struct jit_author) ancestors; // the eldest first
};

// Takes over `tmp_fd`.
void jit_files_init(struct jit_files *files, int tmp_fd);

// `fork_ns` is by the probes' clock.
void jit_files_inherit(struct jit_files *files, const struct jit_files *parent, int64_t fork_ns);

// With descriptors of its own.
struct jit_files jit_files_copy(const struct jit_files *files);

// Reports the entries of every file, so that the later of two names comes later. It may block.
void jit_files_read(const struct jit_files *files, int root_fd, const struct jit_request *request);

// May be called twice.
void jit_files_cleanup(struct jit_files *files);
