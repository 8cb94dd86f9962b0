// Lets long work notice that nobody waits for its answer any more. The state belongs to the calling thread, so work
// that is spread over the cores checks between its steps.
#pragma once

#include "base/error.h"

// From now on, this thread's work is cancelled once the socket's peer has gone. -1 means never.
void cancel_on_hangup(int socket_fd);

// Costs a system call if a socket is watched.
bool cancel_requested(void);

// Fails if the work is cancelled.
bool cancel_check(struct error *err);
