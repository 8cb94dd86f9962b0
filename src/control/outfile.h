// The file that a recording goes to. It has mode 0600 and belongs to the invoking user.
//
// A new name is written directly, so that a killed recorder leaves its trace where it was asked for. An existing file
// is replaced only by a finished trace, which is written beside it as NAME.partial.
#pragma once

#include "control/invoker.h"

struct outfile {
	int fd;
	const char *path;
	char *written_path; // NULL for a pipe or device, and once the file is in place
	struct invoker invoker;
	bool hasty;      // committing must not wait for the disk
	bool is_unnamed; // it gets `written_path` only when it is committed
};

bool outfile_open(const char *path, const struct invoker *invoker, struct outfile *output, struct error *err);

// For what can be made again: where the file system allows, nothing of it has a name until it is committed.
bool outfile_open_unnamed(const char *path, const struct invoker *invoker, struct outfile *output, struct error *err);

// The same for a report, which goes wherever a shell would write for the invoking user. What cannot be replaced by its
// like, such as a link or another's file, is written in place.
bool outfile_open_report(const char *path, struct outfile *output, struct error *err);

// Commits a report that is whole, or else leaves no part of it.
bool outfile_close_report(struct outfile *output, bool is_whole, struct error *err);

// Makes a folder with those rights, unless it exists.
bool outfile_make_folder(const char *path, mode_t mode, struct error *err);

// Whether outfile_open would work. Leaves no file, and opens no pipe.
bool outfile_try(const char *path, const struct invoker *invoker, struct error *err);

// Writes all of a regular file to the output.
bool outfile_copy(struct outfile *output, int from_fd, struct error *err);

// Makes the file at `from_path`, which is open as `from_fd`, the output, and commits it.
bool outfile_move_into(struct outfile *output, const char *from_path, int from_fd, struct error *err);

// Puts the finished trace in its place.
bool outfile_commit(struct outfile *output, struct error *err);

// Removes what was written. For a recording that never began.
void outfile_discard(struct outfile *output);

void outfile_cleanup(struct outfile *output);

bool outfile_is_same(const char *path, const char *whole_path);

// The caller frees each of these paths.

// From the root.
char *outfile_whole_path(const char *path);

// The first of STEM<joint><number>.EXTENSION, from `*number` up, that does not exist. Number 1 is `path` itself.
char *outfile_unused_path(const char *path, const char *joint, unsigned *number);

// An unused one such as FOLDER/2031-04-25_17-03-59_NAME.wtr, in local time. A NULL folder is the working one.
char *outfile_dated_path(const char *folder, const char *name);
