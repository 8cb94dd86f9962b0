// The file that a recording goes to. It has mode 0600 and belongs to the invoking user.
//
// A new name is written directly, so that a killed recorder leaves its trace where it was asked for. An existing file
// is replaced only by a finished trace, which is written beside it as NAME.partial.
#pragma once

#include "control/invoker.h"

struct output {
	int fd;
	const char *path;
	char *written_path; // NULL for a pipe or device, and once the file is in place
	struct invoker invoker;
};

bool output_open(const char *path, const struct invoker *invoker, struct output *output, struct error *err);

// Puts the finished trace in its place.
bool output_commit(struct output *output, struct error *err);

// Removes what was written. For a recording that never began.
void output_discard(struct output *output);

void output_cleanup(struct output *output);
