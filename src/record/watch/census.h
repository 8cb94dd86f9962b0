// The processes and threads of a recording, and since when each thread is in its state, kept from the events as they
// are written. It is for triggers, which cannot wait for a trace to be saved and opened.
#pragma once

#include "base/idmap.h"
#include "base/vec.h"
#include "trace/writer.h"

struct census_process {
	int32_t pid;
	bool alive;
	int64_t resident_bytes;
	char name[64];
};

struct census_thread {
	int32_t tid;
	uint32_t process;
	enum thread_state state;
	int64_t since_ns;
};

// Both lists are indexed by the trace's ids.
struct census {
	VEC(struct census_process) processes;
	VEC(struct census_thread) threads;
	VEC(struct census_thread) earlier; // from before the ids changed
	struct idmap earlier_by_tid;       // an index plus 1
};

// Sets the types that say who is who, and with `states` those of the scheduler.
void census_choose_events(bool types[EVENT_COUNT], bool states);

void census_on_event(struct census *census, const struct trace_writer *writer, enum event_id id, const void *event);
void census_forget(struct census *census);
void census_cleanup(struct census *census);

// For any id; the entry is blank if nothing has defined it. Valid until the next call.
struct census_process *census_process(struct census *census, uint32_t id);
struct census_thread *census_thread(struct census *census, uint32_t id);
