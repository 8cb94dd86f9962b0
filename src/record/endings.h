// What ends a recording from outside: signals, and the end of its command or of the processes that --pid chose.
//
// Signals arrive as reads, so that none can cut a trace short. A full disk or a closed pipe is an error, not a signal.
#pragma once

#include "control/options.h"
#include "record/launch.h"

struct endings {
	struct launch launch;
	int epoll_fd; // readable when endings_take_news has something to take
	VEC(int) fds; // the first is for signals, and the others for processes; -1 once they have ended
	size_t pids_alive;
	int interruptions; // how many signals have asked for the end
};

// Forks `command`, unless it is NULL, and holds it for launch_release. Call it before starting any thread.
bool endings_open(struct endings *endings, const struct record_options *options, char *const *command,
                  const struct invoker *invoker, struct error *err);

void endings_take_news(struct endings *endings);

// Whether the command has ended or, without one, all the chosen processes.
bool endings_subject_gone(const struct endings *endings);

// Returns the command's status as a shell would, or 0 if there is none. Another Ctrl-C stops the waiting.
int endings_wait_for_command(struct endings *endings, bool terminate);

void endings_cleanup(struct endings *endings);
