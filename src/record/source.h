// Something that can be recorded: sources/NAME.c, with its programs and maps NAME_* in sources/NAME.bpf.c, and a line
// in the list of probe/sources.h. Every function may be NULL, and all are called by the session's thread.
//
// A recording can run for weeks and drop its past, which gives strings, stacks and threads new ids. So between calls a
// source keeps the trace's ids only in spans (record/spans.h), or in caches that `forget` empties.
#pragma once

#include "record/kernel_features.h"
#include "record/rings.h"

struct session;

typedef void record_handler(struct session *session, const struct ring_entry *entry);

struct source {
	const char *name;        // as users type it
	const char *argument;    // if it is typed as NAME:ARGUMENT, how to show that
	const char *about;       // NULL if it only serves other sources
	bool stacks_by_default;  // when -e names it
	source_bits needs;       // those that it cannot work without
	uint32_t lost_bit;       // what a loss of its records affects
	const char *tracepoints; // those that the kernel must have, between spaces; programs for others are optional
	record_handler *handlers[RECORD_KINDS];

	// Says why this machine cannot record it. Works without root, and changes nothing.
	bool (*check)(const struct kernel_features *kernel, struct error *err);
	// Says what is wrong with a word NAME:ARGUMENT, whatever the machine.
	bool (*check_word)(const char *word, struct error *err);
	// Between probes_open and probes_load.
	bool (*configure)(struct session *session, struct probe_config *config, struct error *err);
	// After they are, and before they are attached.
	bool (*prepare)(struct session *session, struct error *err);
	// For a source that needs a perf event on each CPU. Fails with ENODEV if the CPU is offline.
	bool (*open_cpu)(struct session *session, unsigned cpu, int *fd_out, struct error *err);
	// At time 0, to write what exists already.
	bool (*start)(struct session *session, struct error *err);
	// After each reading of the rings, which is at least twenty times a second.
	void (*poll)(struct session *session);
	// Drops the ids that it has cached, and writes again whatever a trace that began now would need.
	void (*forget)(struct session *session);
	// Just before the end of a trace or a save is chosen, for a source that takes readings only now and then.
	void (*read_last)(struct session *session);
	// Before the open spans are written, for a save or the end of a file: makes them what is really under way.
	void (*review_spans)(struct session *session);
	// At the end of the trace, with the probes still attached.
	void (*stop)(struct session *session);
	// Releases its entry of `states`, if that is not NULL.
	void (*free)(void *state);
};

extern const struct source *const sources[SOURCE_COUNT];

// As the name of its programs starts.
extern const char *const source_prefixes[SOURCE_COUNT];

// Whether this machine can record it, with all that it needs.
bool source_check(const struct source *source, const struct kernel_features *kernel, struct error *err);
