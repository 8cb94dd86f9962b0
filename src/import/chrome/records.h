// Streams the JSON of a Chrome trace as flat records, of which only one is in memory at a time.
#pragma once

#include "base/buffer.h"
#include "import/importer.h"

// The members that matter. `kind`, `subject` and `unfinished` are ours, and so are the last two.
// clang-format off
#define CHROME_MEMBERS(M) \
	M(ph) M(ts) M(pid) M(tid) M(name) M(cat) M(args) M(dur) M(tdur) M(id) M(id2) M(scope) M(s) M(sf) M(stack) \
	M(parent) M(kind) M(subject) M(unfinished) M(wholetrace_from) M(wholetrace_to)
// clang-format on

enum chrome_section {
	SECTION_OTHER,
	SECTION_EVENTS,  // each element of `traceEvents`, or of the whole file
	SECTION_SAMPLES, // each element of `samples`
	SECTION_FRAMES,  // each member of `stackFrames`, with its key as the `id`
	SECTION_DATA     // `otherData` itself
};

// A string is its text, and any other value its JSON. One that is absent or null is NULL.
#define DECLARE_CHROME_MEMBER(name) const char *name;
struct chrome_record {
	enum chrome_section section;
	CHROME_MEMBERS(DECLARE_CHROME_MEMBER)
};

// Stops, with a warning, where the JSON does. The record is valid during the call. With `is_profile` the
// file is a V8 profile by itself, which is given as the event that would hold it in a trace.
void chrome_each_record(struct import *import, bool is_profile,
                        void (*visit)(void *context, const struct chrome_record *record), void *context);

// A number of microseconds. False for NULL and for anything else.
bool chrome_parse_time(const char *text, int64_t *ns_out);
