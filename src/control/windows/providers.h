// The user providers and hardware counters that xperf's lines and .wprp files name, as sources of a profile.
#pragma once

#include "control/profile.h"

// One of Windows's own that has a counterpart here.
struct windows_provider {
	const char *name, *guid;
	const char *sources; // between spaces; "" if it is always recorded
};

struct windows_counter {
	const char *name, *event;
};

// Each ends with a NULL name.
extern const struct windows_provider windows_providers[];
extern const struct windows_counter windows_counters[];

struct provider_request {
	const char *name;  // or GUID
	const char *label; // what to call it if it has no meaning here, or NULL for its name
	uint64_t keywords; // 0 for all
	unsigned level;    // the same
	bool stacks;
	int line;
};

// A provider of Windows becomes its counterpart, or is unsupported, and any other is a program's own.
void providers_add(struct profile *profile, const struct provider_request *request);

// "Name:Keywords:Level:'stack'+Other", as for the -on of a session with a name. It may hold kernel flags and
// tracepoint:GROUP:NAME too.
bool providers_add_list(struct profile *profile, const char *list, struct error *err);

enum {
	USUAL_COUNTER_PERIOD = 65536
};

// By its name on Windows or here. NULL is a usage error.
const struct windows_counter *providers_find_counter(const char *name, struct error *err);

// Counts it or, with a period, samples on it. False if it is not known.
bool providers_add_counter(struct profile *profile, const char *name, int64_t period, int line);
