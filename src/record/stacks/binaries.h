// The code that traced processes map: finds each file once, checks that it is the one that was mapped, and keeps it
// open so that it can be unwound and named after it is deleted, until some time after its last use. It starts zeroed
// but for the tree and the rings. One thread calls.
#pragma once

#include "record/job.h"
#include "record/rings.h"
#include "record/stacks/jit_files.h"
#include "record/stacks/mappings.h"
#include "symbols/names.h"
#include "trace/stack_tree.h"

struct binary {
	enum code_kind kind;
	struct frame_set frames;
	char *name, *path;
	struct build_id build_id;
	int root_fd;         // the root folder of a process that mapped it; borrowed, or -1
	struct image *image; // NULL in a stand-in for a file that could not be had
	struct job *loading; // of the image's tables
	bool tables_asked;
	bool is_late;     // a stand-in whose file is still being opened
	bool has_offsets; // a stand-in that has got an image since, only to name its frames by
	uint8_t failed_opens;
	struct jit_files jit;
	struct build_id_text build_id_text;
	int64_t mapped_ns; // when it was last known to be in use, by the session's time
	bool is_closed;
	bool is_due; // it is to be closed, and only its names hold that up

	// For naming.c.
	struct names *names;
	bool is_being_named;
	size_t deeply_named_count;
	bool process_ended; // so the JIT's files are complete
};

// The process that a mapping belongs to.
struct mapper {
	uint32_t pid, uid;
	int root_fd; // borrowed from `struct binaries`; -1 until it is known, and updated here
};

struct binaries {
	struct stack_tree *tree;
	const struct rings *rings;
	VEC(struct binary *) all;
	VEC(struct binary *) closed; // those whose frames a segment's stacks can still be copied from
	struct strings keys;
	VEC(struct binary *) by_key; // indexed by the id in `keys`
	VEC(struct root {
		uint64_t mount, inode;
		int fd;
		bool is_used;
	}) roots;
	struct binary *vdso[2];
	VEC(struct opening *) late;
	int64_t impatient_until_ns;
	bool has_unnamed; // a binary has got its first frame since the last round of naming
	uint64_t parsed_count;
	int64_t census_ns;
};

struct binary *binaries_find_file(struct binaries *binaries, const struct mapping_notice *notice,
                                  struct mapper *mapper);
struct binary *binaries_find_vdso(struct binaries *binaries, bool is_32_bit);
struct binary *binaries_add_jit(struct binaries *binaries, const struct mapping_notice *notice, struct mapper *mapper);

// Opens the jitdump that a process has mapped, if it is the process's own. Returns the descriptor or -1.
int binaries_open_jitdump(struct binaries *binaries, const struct mapping_notice *notice, struct mapper *mapper);

// Gives a file that took too long to open, with the stand-in that mappings got in its place.
bool binaries_take_late(struct binaries *binaries, struct binary **stand_in_out, struct binary **binary_out);

// Waits a while for the files that are still being opened or read, for a trace that is about to be named.
void binaries_await_late(struct binaries *binaries);

// Loads the unwind tables on first use. NULL if there is no image, or they are still loading.
const struct unwind_tables *binaries_tables(struct binaries *binaries, struct binary *binary);

// Between the first and the last of these, set `mapped_ns` of each binary that is in use to `now_ns`, and keep each
// root that is. The last is true if it closed a binary, whose unwind tables are then gone.
void binaries_begin_census(struct binaries *binaries, int64_t now_ns);
void binaries_keep_root(struct binaries *binaries, int root_fd);
bool binaries_close_unused(struct binaries *binaries);

// For a new segment: the first before stacks are copied into it, and the second after that.
void binaries_reset(struct binaries *binaries);
void binaries_drop_closed(struct binaries *binaries);

void binaries_cleanup(struct binaries *binaries);
