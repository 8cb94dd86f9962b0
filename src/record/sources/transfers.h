// What the records of `network` and `ipc` have in common, in the trace's terms.
#pragma once

#include "record/rings.h"
#include "trace/events.h"

struct session;

struct transfer_facts {
	int64_t call_ns;     // how long the call took
	int64_t duration_ns; // the same for its first message, and 0 for the others
	int64_t size, result;
	uint32_t op, stack;
	bool unfinished;
};

// The record starts with a struct transfer_record, and its own fields take `own_bytes`.
struct transfer_facts transfer_facts_read(struct session *session, const struct ring_entry *entry, size_t own_bytes);

// Writes the event of a record. That of a call which is under way becomes an open span instead.
void transfer_add(struct session *session, const struct ring_entry *entry, enum event_id id, const void *event,
                  size_t size_bytes);
