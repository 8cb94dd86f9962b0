// What the commands that act on running recordings share.
#pragma once

#include "cli/arguments.h"
#include "control/client.h"

// Opens a client that tells the user what it clears.
bool remote_open(struct client *client, struct error *err);

// Says where a trace was saved, and how its recording had ended if it had.
void say_outcome(const struct recording_status *trace, bool quiet);

// Fails if no recording is running.
bool remote_mark(const char *text, struct error *err);

typedef bool trace_getter(const struct client *client, const char *name, const char *path, const char *note,
                          struct recording_status *trace_out, struct error *err);

// The whole of `save` and `stop`.
int remote_get_trace(const struct command *command, trace_getter *get, int argc, char **argv);

#define GET_TRACE_HELP \
	"  -m, --message NOTE    What happened, which the trace keeps as a mark\n" \
	"  -q, --quiet           Say nothing unless something fails or is lost\n\n" \
	"Without a NAME it acts on the recording that was started without one, or on the only one.\n"
