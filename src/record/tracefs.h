// The kernel's tracepoints, as tracefs lists them. It is mounted where no path leads, and goes with its descriptor.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define TRACEPOINT_PREFIX "tracepoint:"

// Zeroed, it is closed.
struct tracefs {
	int fd;
	struct buffer list;
	VEC(const char *) names; // each is GROUP:NAME, in sorted order
};

// Needs root.
bool tracefs_open(struct tracefs *tracefs, struct error *err);
void tracefs_cleanup(struct tracefs *tracefs);

// `typed` is tracepoint:GROUP:NAME, in any case and with the shell's wildcards. A group alone stands for all of it.
bool tracepoint_matches(const char *typed, const char *name);

// Fails if it matches none, with a suggestion.
bool tracefs_check(const struct tracefs *tracefs, const char *typed, struct error *err);

// Appends the text that describes a tracepoint's fields.
bool tracefs_read_format(const struct tracefs *tracefs, const char *name, struct buffer *out, struct error *err);
