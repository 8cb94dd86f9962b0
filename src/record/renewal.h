// Keeps the recorder's memory flat (docs/ring.md): lets go of files that nothing maps, and of the ids that have piled
// up.
#pragma once

#include "trace/roster.h"
#include "trace/writer.h"

struct past;
struct session;

// What the current segment has said, as far as the next one must say it again.
struct ledger {
	bool is_kept;      // the recording has segments
	struct past *past; // while a new segment is being begun
	struct roster roster;
	VEC(struct fact_event) facts;
};

// Shows the writer's events to the ledger and the session's hooks. Call it for each new writer.
void renewal_tap(struct session *session);

// About how much memory the ids take that renewal_forget or renewal_restart would drop.
uint64_t renewal_memory_bytes(const struct session *session);

// Closes the files that no process has mapped for some time.
void renewal_close_files(struct session *session);

// Each of these two follows the start of a round of naming that took every frame. The first goes on in the same trace.
void renewal_forget(struct session *session);

// Goes on in a new trace, which gets everything that is alive or under way. The old writer is only read.
void renewal_restart(struct session *session, struct trace_writer *writer);

// For a source's `forget`: what stands from now on for the id of a string, stack, process or thread that is worth
// keeping.
uint32_t renewal_carry(struct session *session, enum field_kind kind, uint32_t id);

void ledger_cleanup(struct ledger *ledger);
