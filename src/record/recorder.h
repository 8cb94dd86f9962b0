// One recording, from attaching the probes to the last byte of its trace. One thread calls.
//
// The process that records raises its own priority and its limit on open files, so start any command first.
#pragma once

#include "control/options.h"

struct recorder;

struct recorder_progress {
	int64_t elapsed_ns;
	uint64_t events, size_bytes, lost_events, lost_stacks, unreported_switches;
	uint64_t gaps; // stretches in which an unknown number of events was lost
};

// A process that is waiting to call exec, or zeros.
struct recorder_command {
	pid_t pid;
	uid_t uid;
	char *const *arguments;
};

// Checks the options, and that this process may record.
bool recorder_check(const struct record_options *options, struct error *err);

// Events are being recorded when it returns. `options` and `fd` stay the caller's, and must outlive the recorder.
bool recorder_start(const struct record_options *options, struct recorder_command command, int fd,
                    struct recorder **recorder_out, struct error *err);

// Records for `duration_ns`, or until `wake_fd` is readable. Fails if the trace cannot be written.
bool recorder_run(struct recorder *recorder, int64_t duration_ns, int wake_fd, struct error *err);

// Puts a note in the trace, now.
void recorder_mark(struct recorder *recorder, const char *text);

// Ends the trace here, and removes the probes.
void recorder_stop(struct recorder *recorder);

// After recorder_stop, adds debug information to the names. Call it until it is true, or give up on it.
bool recorder_name(struct recorder *recorder, int64_t patience_ns);

bool recorder_finish(struct recorder *recorder, struct error *err);

struct recorder_progress recorder_progress(const struct recorder *recorder);

void recorder_free(struct recorder *recorder);
DEFINE_CLEANUP(recorder, recorder_free)
