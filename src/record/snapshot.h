// What exists when a recording starts: processes and their mappings, and where each thread is waiting.
//
// The slow part comes before the busy probes are attached, and so before time 0. A stack that was read then is kept
// if its thread has not run since.
#pragma once

#include "record/session.h"

struct snapshot {
	struct idmap by_tid;
	VEC(struct resting_thread {
		uint64_t switch_count;
		uint32_t stack;
	}) resting;
};

// Sets the scope, and adds the processes and threads that are in it.
bool snapshot_prepare(struct session *session, struct snapshot *snapshot, struct error *err);

// Writes the state of each thread, once the recording has started.
bool snapshot_write_states(struct session *session, struct snapshot *snapshot, struct error *err);

// Finds the threads that are on a CPU as the recording ends, and were not seen to arrive.
bool snapshot_note_running(struct session *session, struct error *err);

// Adds the live threads and programs whose beginnings were lost, up to the point that the rings have been read to.
// Those whose ends were lost are forgotten a little later.
bool snapshot_repair(struct session *session, struct error *err);

// After a loss of switches, takes back what the ledger says of the threads that may have run unseen.
bool snapshot_check_states(struct session *session, struct error *err);

void snapshot_cleanup(struct snapshot *snapshot);
