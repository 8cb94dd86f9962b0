// Reads all CPUs' rings as one stream, in time order and in place.
#pragma once

#include "base/cursor.h"
#include "record/probes.h"

struct ring_entry {
	const struct record *record; // valid until the next entry is taken
	enum record_kind kind;
	uint32_t size_bytes;
	unsigned cpu;
};

struct rings {
	const struct probes *probes;
	struct ring_reader *readers; // one for each CPU
	struct ring_reader **heap;   // those with a record to give, the oldest first
	size_t heap_count;
	int64_t horizon_ns;
	bool taken;   // the top reader's record has been given out
	bool stalled; // a probe is in the middle of a record, so the stream ended before the horizon
};

void rings_init(struct rings *rings, const struct probes *probes);
void rings_cleanup(struct rings *rings);

// Whether reading can be put off for a moment at no cost in stacks or events.
bool rings_can_wait(const struct rings *rings);

// Begins a pass over the records up to `horizon_ns`, a time that has already passed.
void rings_begin(struct rings *rings, int64_t horizon_ns);

// False at the end of the pass, which must be reached.
bool rings_next(struct rings *rings, struct ring_entry *entry_out);

// What follows the first `own_bytes` of a record.
static inline struct cursor ring_entry_rest(const struct ring_entry *entry, size_t own_bytes)
{
	return cursor_at(entry->record, entry->size_bytes, own_bytes);
}
