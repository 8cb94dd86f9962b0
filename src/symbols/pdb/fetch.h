// Downloads one file over HTTP. Any thread may call.
#pragma once

#include <stdint.h>

#include "base/error.h"

enum fetch_result {
	FETCH_DONE,
	FETCH_MISSING,     // the server says that it has no such file
	FETCH_FAILED,      // this file only
	FETCH_UNREACHABLE, // asking this server for more would only waste time
};

struct fetch {
	const char *url;
	int fd;
	uint64_t most_bytes;
	// Called as the file arrives. `total_bytes` is 0 if it is not known.
	void (*on_progress)(void *context, uint64_t done_bytes, uint64_t total_bytes);
	void *context;
};

// Sets `err` for the last two results.
enum fetch_result fetch(const struct fetch *request, struct error *err);
