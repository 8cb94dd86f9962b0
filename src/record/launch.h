// The command that is recorded. It is forked first and held, so that it inherits nothing from the recorder's setup and
// calls exec only once the probes are attached.
#pragma once

#include "control/invoker.h"

struct launch {
	pid_t pid; // 0 if there is no command
	int socket;
	const char *program;
	char *preload; // a library, or NULL
	bool ended;
	int status; // as a shell would report it
};

// Call it before starting any thread or blocking any signal.
bool launch_prepare(char *const *arguments, const struct invoker *invoker, struct launch *launch, struct error *err);

// Has the command load the heap shim, ahead of whatever LD_PRELOAD names.
bool launch_trace_heap(struct launch *launch, struct error *err);

// Lets the command run. If exec fails, `err->os_code` says why.
bool launch_release(struct launch *launch, struct error *err);

// Whether the command has ended, without waiting.
bool launch_poll(struct launch *launch);

// A command that was never released ends; one that was is left to run.
void launch_cleanup(struct launch *launch);
