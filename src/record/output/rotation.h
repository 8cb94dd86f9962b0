// The files of a recording that rotates: NAME.wtr, then NAME.2.wtr and so on. A number that is taken is skipped, so
// that only the file which the user named can be replaced.
#pragma once

#include "base/vec.h"
#include "control/outfile.h"

struct rotation {
	struct outfile *output; // the current file
	const char *first_path;
	int64_t keep_count; // of the newest files; 0 for all
	unsigned number;
	VEC(char *) paths; // of those that exist, oldest first; empty until the second is begun
};

// For recorder_rotate_with; the context is the rotation.
bool rotation_next_file(void *context, int *fd_out, struct error *err);

// Removes the files before the current one.
void rotation_discard(struct rotation *rotation);

void rotation_cleanup(struct rotation *rotation);
