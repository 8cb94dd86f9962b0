// A recording's offer to programs that start while it runs, and the socket on which they send their channels back
// (base/channel_layout.h). Anybody can connect and send anything.
#pragma once

#include "base/channel_layout.h"
#include "base/error.h"
#include "base/vec.h"

struct channel_caller {
	int fd;
	uint32_t pid, uid;  // as the kernel tells them
	int64_t arrived_ns; // by the probes' clock
};

struct channel_post {
	struct channel_offer offer;
	int file_fd, socket_fd; // -1 if it is closed
	VEC(struct channel_caller) silent;
};

// Also clears away what killed recorders have left.
bool channel_post_open(struct channel_post *post, enum channel_purpose kind, enum channel_clock clock,
                       const char *request, struct error *err);

// Gives `take` each sound file that has been sent, in the caller's `fd`, which it must not keep.
void channel_post_collect(struct channel_post *post, void (*take)(void *context, const struct channel_caller *caller),
                          void *context);

// No more programs take up the offer.
void channel_post_withdraw(struct channel_post *post);
void channel_post_close(struct channel_post *post);
