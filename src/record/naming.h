// Writes the names of frames into the trace, so that it needs none of the programs later.
//
// While recording, new frames are named from symbol tables, which is cheap and leaves a killed recorder's trace
// readable. Debug files and lines wait for the end. The reading is done by a job, one round at a time.
#pragma once

#include "record/binaries.h"

struct naming {
	struct job *job;
	struct naming_round *round;
};

// Writes the last round's names if they are ready, waiting up to `patience_ns`. True if no round is under way.
bool naming_collect(struct naming *naming, struct trace_writer *writer, int64_t patience_ns);

// Starts a round, when none is under way. `origin_ns` is the trace's time 0 by the probes' clock, and
// `elapsed_ns` its length so far.
void naming_start(struct naming *naming, struct binaries *binaries, int64_t origin_ns, int64_t elapsed_ns,
                  bool is_last);

// Drops the last round's names. False if it is stuck, and so still uses the binaries.
bool naming_discard(struct naming *naming);
