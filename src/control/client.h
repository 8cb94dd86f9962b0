// What other commands can do with recordings. It needs root. Files are made with the invoking user's rights, and
// handed to the recorder open. A recorder that gives no sign of life for some seconds is an error, never a hang.
#pragma once

#include "base/vec.h"
#include "control/invoker.h"
#include "control/protocol.h"

struct client {
	int folder_fd;
	struct invoker invoker;
	// Told what was cleared or recovered on the way. May be NULL.
	void (*notify)(void *context, const char *sentence);
	void *context;
};

struct status_list {
	struct recording_status *items;
	size_t count, capacity;
};

// Sets the first two members.
bool client_open(struct client *client, struct error *err);
void client_cleanup(struct client *client);

// Every recording in the order of their names, or only `name` if that is not NULL. What crashed ones left is cleared.
void client_list(const struct client *client, const char *name, struct status_list *list);

// Puts a note in every running recording, and counts them. One that fails does not keep it from the others.
bool client_mark(const struct client *client, const char *text, size_t *count_out, struct error *err);

// For these two, a NULL `name` stands for the default recording or else the only one, and a NULL `path` for where the
// recording was told to write, or else a dated name in the working folder. `note` may be NULL. `trace_out` gets the
// trace's figures, and its path as `file`.
bool client_save(const struct client *client, const char *name, const char *path, const char *note,
                 struct recording_status *trace_out, struct error *err);

// Also collects the trace of a recording that has ended or crashed, and then gives the reason as `remark`. If the
// trace cannot be written, a ring goes on, and a file stays where it is.
bool client_stop(const struct client *client, const char *name, const char *path, const char *note,
                 struct recording_status *trace_out, struct error *err);

// Ends a recording and drops what it holds. One that does not answer is killed.
bool client_cancel(const struct client *client, const char *name, struct error *err);

// Makes way for a new recording. A trace that waits under the name is kept, in the working folder if it has no file.
bool client_free_name(const struct client *client, const char *name, struct error *err);
