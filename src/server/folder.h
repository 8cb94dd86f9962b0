// The traces in a folder, each NAME.wtr with perhaps its notes in NAME.txt. Any thread may call.
//
// Names come from the page. One that is not a plain NAME.wtr is refused, and only regular files count: no link is
// followed, and nothing is replaced but a trace's own notes.
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"

bool folder_check_name(const char *name, struct error *err);

// The caller closes it.
bool folder_open_trace(int folder_fd, const char *name, int *fd_out, struct stat *status_out, struct error *err);

// Appends the first `most_bytes` at most, without a byte order mark or carriage returns. Having no notes is no failure.
// With `whole`, having more is.
bool folder_read_notes(int folder_fd, const char *name, size_t most_bytes, bool whole, struct buffer *text,
                       struct error *err);

// Blank text removes them.
bool folder_write_notes(int folder_fd, const char *name, const char *text, struct error *err);

// These take the notes along.
bool folder_rename(int folder_fd, const char *name, const char *new_name, struct error *err);
bool folder_delete(int folder_fd, const char *name, struct error *err);

// The bytes of a regular file, which stay readable whatever rights the process gives up. Zeroed, it holds nothing.
struct mapped_file {
	struct cursor bytes;
};

bool mapped_file_init(struct mapped_file *file, int fd, struct error *err);
void mapped_file_cleanup(struct mapped_file *file);
