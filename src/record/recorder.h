// One recording, from attaching the probes to the last byte of its trace. One thread calls.
//
// The process that records raises its own priority and its limit on open files, so start any command first.
#pragma once

#include "control/options.h"
#include "trace/events.h"

struct recorder;
struct ring_entry;
struct session;

// Why a recording to a file should now be stopped. It still has room for recorder_stop and what follows it.
enum recorder_end {
	END_NONE,
	END_SIZE_LIMIT,
	END_DISK_NEARLY_FULL
};

struct recorder_progress {
	int64_t elapsed_ns;
	uint64_t events, size_bytes, lost_events, lost_stacks, unreported_switches;
	uint64_t gaps;         // stretches in which an unknown number of events was lost
	bool has_overflowed;   // some were lost to a full buffer
	int64_t held_ns;       // how far back a save would reach
	uint64_t held_bytes;   // in the ring, or in the current file
	int64_t cpu_ns;        // the recorder's own
	uint64_t memory_bytes; // resident, with the ring and the probes' buffers
	uint32_t file_count;   // begun so far
	enum recorder_end end;
	const char *remarks; // lines for the user, or NULL
};

// Any function may be NULL. Times are the session's `now_ns`, which counts from the start of the recording.
struct recorder_hooks {
	void *context;
	// After a record's handler has run.
	void (*on_entry)(void *context, struct session *session, const struct ring_entry *entry);
	// For each event of the chosen types as it is written. It may add none itself.
	bool types[EVENT_COUNT];
	void (*on_event)(void *context, struct session *session, enum event_id id, const void *event);
	// The ids of strings, stacks, threads and processes that were seen so far mean nothing from here on. A new
	// segment follows, which defines all that is alive again, and whatever has ended and is still needed.
	void (*on_forget)(void *context, struct session *session);
};

// A process that is waiting to call exec, or zeros; and hooks, or NULL.
struct recorder_command {
	pid_t pid;
	uid_t uid;
	char *const *arguments;
	const struct recorder_hooks *hooks;
};

// Checks the options, and that this process may record.
bool recorder_check(const struct record_options *options, struct error *err);

// Events are being recorded when it returns. `options` and `fd` stay the caller's, and must outlive the recorder.
// With `ring_bytes` there is no file, and `fd` is -1. A circular file must be a regular one.
bool recorder_start(const struct record_options *options, struct recorder_command command, int fd,
                    struct recorder **recorder_out, struct error *err);

// Records for `duration_ns`, or until `wake_fd` is readable, a save is done or the progress has an `end`. Fails
// if the trace cannot be written.
bool recorder_run(struct recorder *recorder, int64_t duration_ns, int wake_fd, struct error *err);

// Puts a note in the trace, now.
void recorder_mark(struct recorder *recorder, const char *text);

// For FILE_ROTATE; without it the recording ends at the limit. `next_file` is called during recorder_run, and gives
// the descriptor of a new, empty file. The recorder duplicates each descriptor, so the caller may close the one before.
// The last file is complete after recorder_finish, and each of the others a moment after the next is opened.
void recorder_rotate_with(struct recorder *recorder, bool (*next_file)(void *context, int *fd_out, struct error *err),
                          void *context);

// Begins to write what the recording holds from the time `from_ns` up to now to `fd`, which stays the
// caller's. The work goes on beside recorder_run. It also serves after recorder_stop, which is how a ring is ended.
// Fails while another save is under way, and for a recording to a pipe.
bool recorder_save_begin(struct recorder *recorder, int fd, int64_t from_ns, struct error *err);

struct recorder_saved {
	bool failed;
	struct error error;
	int64_t duration_ns;
	uint64_t events, size_bytes, lost_events, lost_stacks, gaps;
};

// True, once, when the save is done or has failed. While recording, give it no patience: no events are read meanwhile.
bool recorder_save_poll(struct recorder *recorder, int64_t patience_ns, struct recorder_saved *saved_out);

// Lets the save do without the debug information that it has not begun to read.
void recorder_save_hurry(struct recorder *recorder);

// Ends the trace here, and removes the probes.
void recorder_stop(struct recorder *recorder);

// After recorder_stop, adds debug information to the names. Call it until it is true, or give up on it.
// A ring needs neither this nor recorder_finish.
bool recorder_name(struct recorder *recorder, int64_t patience_ns);

bool recorder_finish(struct recorder *recorder, struct error *err);

struct recorder_progress recorder_progress(const struct recorder *recorder);

void recorder_free(struct recorder *recorder);
DEFINE_CLEANUP(recorder, recorder_free)
