// Writes the names of frames into the trace, so that it needs none of the programs later.
//
// While recording, new frames are named from symbol tables, which is cheap and leaves a killed recorder's trace
// readable. Debug files and lines wait for the end. The reading is done by a job, one round at a time.
#pragma once

#include "record/stacks/binaries.h"

enum naming_scope {
	NAME_NEW,       // new frames, and the generated code of processes that have ended
	NAME_ALL,       // that of running processes too
	NAME_ALL_DEEPLY // with debug information
};

struct naming {
	struct naming_round *round;
	VEC(struct naming_round *) abandoned;
};

// Writes the last round's names if they are ready, waiting up to `patience_ns`. True if no round is under way.
bool naming_collect(struct naming *naming, int64_t patience_ns);

// The same, but each round is waited for only once.
void naming_await(struct naming *naming, int64_t patience_ns);

// Starts a round for the session's writer, when none is under way.
struct session;
void naming_start(struct naming *naming, struct session *session, enum naming_scope scope);

// The writer that the round under way is for, or NULL.
const struct trace_writer *naming_writer(const struct naming *naming);

// Whether the round under way has taken so long that nothing should wait for it.
bool naming_is_stuck(const struct naming *naming);

// Writes what that round has found so far, and lets others start. The binary that it is busy with stays unnamed.
void naming_abandon(struct naming *naming);

// Drops the last round's names. False if it is stuck, and so still uses the binaries.
bool naming_discard(struct naming *naming);
