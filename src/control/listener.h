// A recording's end of its control socket. Nothing here waits, so no client can hold the recording up. One thread.
#pragma once

#include "control/registry.h"

struct listener;

// A request, and the connection that waits for its reply.
struct caller {
	int socket;
	int passed_fd; // or -1
	struct control_request request;
};

bool listener_open(const struct claim *claim, struct listener **listener_out, struct error *err);

// Readable when listener_next has something to do.
int listener_fd(const struct listener *listener);

// The next whole request of a client that is root and still waits, or NULL.
struct caller *listener_next(struct listener *listener);

void listener_free(struct listener *listener);
DEFINE_CLEANUP(listener, listener_free)

// Tells the client to go on waiting. False if it has gone.
bool caller_reassure(const struct caller *caller);

// Replies, and frees the caller. `failure` is NULL for success.
void caller_reply(struct caller *caller, const struct recording_status *status, const struct error *failure);
