// The heap shim's place in LD_PRELOAD, for the recorder and for the shim itself. Nothing here allocates.
#pragma once

#include <stdbool.h>
#include <string.h>

#define HEAP_SHIM_NAME "libwholetrace-heap"
#define PRELOAD_SEPARATORS ": "

static inline bool heap_shim_is_named(const char *module)
{
	return !strncmp(module, HEAP_SHIM_NAME, strlen(HEAP_SHIM_NAME));
}

static inline bool preload_is_shim(const char *entry, size_t length)
{
	const char *slash = memrchr(entry, '/', length);
	return heap_shim_is_named(slash ? slash + 1 : entry);
}

// Moves `*at` to the next entry of the list, and returns its length; 0 at the end.
static inline size_t preload_next(const char **at)
{
	*at += strspn(*at, PRELOAD_SEPARATORS);
	return strcspn(*at, PRELOAD_SEPARATORS);
}

// Writes `first`, which may be empty, and then those of `others` that are no shim: two would each record every call.
// It takes at most the bytes of both, with their terminators.
static inline void preloads_join(char *out, const char *first, const char *others)
{
	char *end = stpcpy(out, first);
	for (size_t length; (length = preload_next(&others)); others += length)
		if (!preload_is_shim(others, length))
			end = mempcpy(stpcpy(end, end == out ? "" : ":"), others, length);
	*end = '\0';
}
