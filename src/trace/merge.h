// Joins traces of one boot into one (docs/ring.md). It works from the events' descriptors, and reads each trace as its
// time comes, so memory goes with the definitions and not with the events.
#pragma once

#include "trace/reader.h"
#include "trace/stack_tree.h"

// That of a loss which is only time that no input covers.
#define GAP_REASON "not recorded by any merged trace"

struct merge_source {
	const struct trace *trace;
	const char *name; // for messages
};

struct merge_options {
	int64_t from_ns, to_ns; // since boot; 0 leaves that end open
	// At the end, for each ELF binary that no recorder has finished naming. It may add `symbol` and `naming`
	// events.
	void (*improve_names)(void *context, const struct frame_set *frames, struct trace_writer *writer);
	void *context;
	bool keeps_allocations; // those that are still held at `from_ns` come at time 0
};

struct merge_result {
	int64_t duration_ns;
	uint64_t events, size_bytes, lost_events, lost_stacks;
	uint64_t gaps; // stretches in which an unknown number of events is missing
};

// Fails before it writes anything if the traces do not belong together.
bool trace_merge(const struct merge_source *sources, size_t count, const struct merge_options *options, int fd,
                 struct merge_result *result_out, struct error *err);
