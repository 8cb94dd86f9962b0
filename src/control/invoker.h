// The user who asked for a recording: under sudo or pkexec, the one who typed it. Commands run as that user, and files
// are made with that user's rights, so the recorder lends root to neither.
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct invoker {
	uid_t uid;
	gid_t gid;
	bool elevated; // this process is root on that user's behalf
};

// Also gives this process the user's groups, which root has no use for.
bool invoker_find(struct invoker *invoker_out, struct error *err);

// Drops root for good. For a child that is about to call exec.
bool invoker_become(const struct invoker *invoker, struct error *err);

// Between these two, the calling thread uses files as the user.
void invoker_enter_files(const struct invoker *invoker);
void invoker_leave_files(void);
