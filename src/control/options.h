// What to record, however it was asked for.
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "control/profile.h"

enum {
	DEFAULT_SAMPLE_HZ = 1000,
	MOST_SAMPLE_HZ = 100000,
	LEAST_BUFFER_BYTES = 64 << 10,
	MOST_BUFFER_BYTES = 256 << 20,
};

#define LEAST_LIMIT_BYTES (INT64_C(1) << 20) // of a ring or a file
#define DEFAULT_RING_BYTES (INT64_C(64) << 20)
#define DEFAULT_MAX_SIZE_BYTES (INT64_C(4) << 30)

// What a recording to a file does at its size limit.
enum file_mode {
	FILE_STOP,
	FILE_CIRCULAR, // drops the oldest events
	FILE_ROTATE,   // goes on in a new file
};

struct name_list {
	char **items; // trimmed, and in lower case but for what names something in a program
	size_t count, capacity;
};

void name_list_cleanup(struct name_list *list);

// Zeroed, it asks for the defaults.
struct record_options {
	VEC(struct profile) profiles; // with neither these nor sources, the default profile applies
	struct name_list sources;
	struct name_list stacks; // sources, "all" or "none"; if given, it overrides the profiles
	int64_t sample_hz;
	int64_t buffer_bytes;               // for each CPU; a power of two
	bool sample_hz_given, buffer_given; // if not, each is the most that a profile asks for
	int64_t duration_ns;
	int64_t ring_bytes;     // if not 0, the trace is held in memory, and its oldest events give way
	int64_t max_size_bytes; // of a file; 0 stands for DEFAULT_MAX_SIZE_BYTES
	enum file_mode file_mode;
	int64_t keep_files; // the newest of those that rotate; 0 for all
	bool only_command;
	VEC(pid_t) pids;
	char *folder; // where paths in the sources count from, since a detached recorder leaves it; or NULL
};

// Sets one of "profile", "sources", "stacks", "frequency", "buffer", "duration", "pid", "ring", "max-size", "keep" and
// "when-full" from text. Lists add up.
bool record_options_set(struct record_options *options, const char *name, const char *value, struct error *err);

// A source as it was typed, or else as a profile names it.
struct source_word {
	const char *text;
	const struct profile *profile; // NULL if it was typed
	int line;
	size_t next;
};

// Gives each in turn, the typed ones first. `word` starts zeroed.
bool record_options_next_source(const struct record_options *options, struct source_word *word);

#define SOURCE_WORDS_FOR(word, options) for (struct source_word word = {0}; record_options_next_source(options, &word);)

void record_options_cleanup(struct record_options *options);
