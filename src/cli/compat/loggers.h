// The sessions of xperf and wpr, which Windows calls loggers. Each is a detached recording, with a memo in the runtime
// folder for what only these tools know about it. A stopped one keeps its memo until it is merged.
#pragma once

#include <time.h>

#include "control/client.h"
#include "control/options.h"

#define KERNEL_LOGGER "NT Kernel Logger"
#define XPERF_OWNER "xperf"

enum logger_mode {
	LOGGER_UNSET, // sequential
	LOGGER_SEQUENTIAL,
	LOGGER_CIRCULAR,
	LOGGER_APPEND,
	LOGGER_NEW_FILE,
	LOGGER_BUFFERING,
};

// From LOGGER_UNSET on.
extern const char *const logger_mode_names[];

// xperf's options for one session, as they were typed. What was not given is zero.
struct logger_settings {
	char title[1024];
	char on[8192], stackwalk[8192]; // repeated options have a newline between them; wpr lists its profiles in `on`
	char counters[512], sampled_counters[512], pids[1024];
	char file[PATH_MAX];
	int64_t buffer_kb, min_buffers, max_buffers, max_file_mb;
	enum logger_mode mode;
	bool heap;
};

struct logger {
	struct logger_settings settings;
	char name[LONGEST_RECORDING_NAME + 1];  // of its recording
	char owner[LONGEST_RECORDING_NAME + 1]; // XPERF_OWNER, or the name of a wpr instance's first recording
	char path[PATH_MAX];                    // the whole path that it writes to, or "" for a ring that has none
	char last_path[PATH_MAX];               // once it is stopped; another one only if its files rotate
	char appends_to[PATH_MAX];              // or ""
	char replaces[PATH_MAX];                // the older file that gives way if it is stopped and kept, or ""
	bool path_is_ours;                      // the user did not choose it, so it goes once it is merged
	bool stopped;
	time_t started;
};

struct loggers {
	struct logger *items;
	size_t count, capacity;
};

struct recording_name {
	char text[LONGEST_RECORDING_NAME + 1];
};

// "TOOL" for a NULL title, or else "TOOL.title". Titles that differ only in case get the same name.
struct recording_name logger_name(const char *tool, const char *title);

// The ring that the profiles ask for, and at least the usual one.
int64_t profiles_ring_bytes(const struct record_options *options);

// As good as no limit, which is how Windows records to files.
#define LOGGER_UNLIMITED_BYTES (INT64_C(1) << 40)

// The logger needs its settings, name, owner and path.
bool logger_start(const struct client *client, struct logger *logger, const struct record_options *options,
                  struct error *err);

// Whether it is running, or has ended by itself and waits to be stopped.
bool logger_find(const struct client *client, const char *name, struct logger *logger_out);

// Appends those of an owner, or of all if that is NULL: either the stopped ones, or those that logger_find would find.
void loggers_list(const struct client *client, const char *owner, bool stopped, struct loggers *loggers);

// Leaves the trace in its own file. A ring without one is dropped.
bool logger_stop(const struct client *client, struct logger *logger, struct error *err);

bool logger_cancel(const struct client *client, const struct logger *logger, struct error *err);

// Stops those that run, and makes one trace of them all. If that fails, their files and memos stay for another try.
bool loggers_collect(const struct client *client, const struct loggers *loggers, const char *output, const char *note,
                     struct error *err);

// Their files stay.
void loggers_forget_stopped(const struct client *client, const char *owner);
