// What the sources that take readings share: writing only what has changed, a pace that bounds their cost, and state
// for each process. Names and units must stay at their addresses for the whole recording.
#pragma once

#include "record/session.h"

// What a reading is of.
struct quantity {
	const char *name, *unit;
};

// A level, as it was last written. A zeroed gauge has none.
struct gauge {
	int64_t value;
	bool is_set;
};

// These take a CPU or -1, and a process's id or 0. The first writes a value that differs from the gauge's, and the
// second writes the gauge's again.
void gauge_set(struct session *session, struct gauge *gauge, struct quantity quantity, int64_t value, int cpu,
               uint32_t process);
void gauge_repeat(struct session *session, const struct gauge *gauge, struct quantity quantity, int cpu,
                  uint32_t process);

// Adds what has come since a time in the trace to a total, and writes that unless it is nothing.
void tally_add(struct session *session, int64_t *total, struct quantity quantity, int64_t change, int64_t since_ns,
               uint32_t process);

// Ten rounds a second while that takes a thousandth of a CPU, and down to one when it takes more. A zeroed pace is due.
struct pace {
	int64_t due_ns, began_cpu_ns;
};

// Whether a round is due, in which case pace_end must follow it.
bool pace_begin(struct pace *pace, const struct session *session);
void pace_end(struct pace *pace, const struct session *session);

// Runs an iterator whose output is records. A failure shows as a loss.
void readings_sweep(struct session *session, const char *program);

// The start of a source's own struct about one run of a program.
struct account {
	uint32_t pid, process;
	int64_t start_ns;
};

struct casebook {
	size_t account_bytes;
	struct idmap by_pid; // an index plus 1
	VEC(struct account *) accounts;
};

// The account of a thread's program, which starts out zeroed; NULL if that is unknown.
void *casebook_find(struct casebook *casebook, const struct session *session, uint32_t tid);

// Drops the accounts of programs that ended a while ago.
void casebook_prune(struct casebook *casebook, const struct session *session);

// For `forget`: keeps the accounts of the programs that still run, with their new ids.
void casebook_renumber(struct casebook *casebook, const struct session *session);

void casebook_cleanup(struct casebook *casebook);
