// What a command and a running recording say to each other: one request and one reply on a connection, each a single
// packet. Both ends are this program, so the packets are structs, and the version tells builds apart.
#pragma once

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#include "base/error.h"

// Raise the first number when a member changes its meaning.
#define PROTOCOL_VERSION (1U << 24 | (uint32_t)sizeof(struct control_reply))
#define DEFAULT_RECORDING_NAME "default"

enum {
	LONGEST_RECORDING_NAME = 48,
	MOST_REMARK_BYTES = 1200,
	LONGEST_NOTE_BYTES = 16 << 10,
};

enum recording_state {
	RECORDING_STARTING,
	RECORDING_RUNNING,
	RECORDING_FINISHING, // it has stopped, and is writing the rest
	RECORDING_ENDED,     // its trace waits for `stop`
	RECORDING_CRASHED,
	RECORDING_SILENT, // its process exists, but does not answer
};

enum recording_mode {
	MODE_RING,
	MODE_FILE,
	MODE_CIRCULAR,
	MODE_ROTATE,
};

struct recording_status {
	uint32_t version;
	enum recording_state state;
	enum recording_mode mode;
	pid_t pid;
	bool foreground;     // a command such as `record` waits for it
	bool parked;         // `file` is a ring that ended with nowhere to go, and lies in the runtime folder
	bool has_overflowed; // events have been lost to a full buffer
	int64_t age_ns, held_ns;
	int64_t cpu_ns, setup_cpu_ns; // the recorder's own, since recording began and before
	int64_t size_bytes, limit_bytes, memory_bytes;
	int64_t events, lost_events, lost_stacks, unreported_switches, gaps;
	uint64_t file_inode;
	char name[LONGEST_RECORDING_NAME + 1];
	char sources[512], stacks[512], scope[64];
	char left_out[4096]; // what its profiles ask for and this machine lacks
	char shortcut[64];
	char remark[1200];                  // why it ended, or what came of the last save that no command waited for
	char shortfalls[MOST_REMARK_BYTES]; // lines about what was asked for, and the trace lacks
	char file[PATH_MAX];                // what it writes to now, or ""
	char output[PATH_MAX];              // where the trace was asked for, or ""
	char shortcut_folder[PATH_MAX];
};

extern const char *const recording_state_names[], *const recording_mode_names[];

// Otherwise what the status holds is from the recording's start.
static inline bool status_has_figures(const struct recording_status *status)
{
	return status->state != RECORDING_STARTING && status->state != RECORDING_SILENT;
}

enum control_verb {
	CONTROL_STATUS,
	CONTROL_MARK,
	CONTROL_SAVE, // comes with a descriptor, and its text is a note or empty
	CONTROL_STOP,
	CONTROL_CANCEL,
};

struct control_request {
	uint32_t version;
	enum control_verb verb;
	char text[LONGEST_NOTE_BYTES + 1];
};

// Until it is ready, the recorder sends packets of one byte to show that it is at work.
struct control_reply {
	bool done;
	struct error error;
	struct recording_status status;
};

// Copies text into one of the arrays above, cut if need be.
#define SET_TEXT(array, text) ((void)snprintf(array, sizeof(array), "%.*s", (int)sizeof(array) - 1, text))

// Neither waits. `passed_fd` may be -1.
bool packet_send(int socket, const void *bytes, size_t size, int passed_fd);

// Returns the packet's whole size, 0 if the other end has gone, or -1. The caller closes `*passed_fd_out`, or it is -1.
ssize_t packet_receive(int socket, void *bytes, size_t room, int *passed_fd_out);
