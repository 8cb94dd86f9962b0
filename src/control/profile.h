// A named choice of sources and stacks: one of those in profiles/, or a user's file of the same form.
//
// The names of sources are not checked here, since only the recorder knows them. Each keeps its line for that.
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

#define DEFAULT_PROFILE "general"

struct profile_word {
	char *text; // in lower case
	int line;
};

struct profile_words {
	struct profile_word *items;
	size_t count, capacity;
};

struct profile {
	char *name; // a built-in one's, or the file's path
	char *about;
	bool light;                       // it asks for no stacks, whatever `stacks` says
	struct profile_words sources;     // if empty, it records processes and modules alone
	struct profile_words stacks;      // if empty, each source does as it does by default
	int64_t sample_hz, buffer_bytes;  // or 0
	int64_t ring_bytes;               // the least that it needs when it is held in memory, or 0
	struct profile_words unsupported; // what it names that has no meaning on Linux, as it was spelled
};

// The names of the built-in ones, ending with NULL.
extern const char *const profile_names[];

// `typed` is a built-in name or a path, also that of a .wprp file with perhaps "!NAME", any of which may be followed by
// ".light" or ".verbose". `profile` starts zeroed, and needs its cleanup after a failure too.
bool profile_load(const char *typed, struct profile *profile, struct error *err);

// The same for the contents of a file.
bool profile_parse(const char *name, const char *text, size_t size, struct profile *profile, struct error *err);

// Adds a copy of the text, unless it is there in any case.
void profile_words_add(struct profile_words *words, const char *text, int line);

// Appends them, with ", " between.
void profile_words_list(const struct profile_words *words, struct buffer *out);

void profile_cleanup(struct profile *profile);
