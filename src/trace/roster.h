// Who is in a trace, and what each thread is doing, after the events that it has been shown. It serves to begin another
// trace from that point. A zeroed roster is empty; ids are those of the trace that it is shown.
//
// Each type must come in order of time, and a definition before its uses, but the types may run ahead of each other.
#pragma once

#include "trace/events.h"

struct roster_process {
	struct process_event event;   // with its latest name; the id is 0 if it has not been defined
	struct process_end_event end; // its process is 0 until then
	uint32_t new_id;              // for the roster's user
};

struct roster_thread {
	struct thread_event event; // likewise
	bool ended;
	bool has_switched;
	uint8_t state;
	uint16_t cpu;
	uint32_t stack;
	int64_t state_ns, woken_ns; // the second is 0 if it has not been woken
	uint32_t new_id;
};

struct roster {
	VEC(struct roster_process) processes;
	VEC(struct roster_thread) threads;
	VEC(struct roster_cpu {
		int64_t since_ns;
		uint32_t thread;
	}) cpus;
};

// Whether roster_note has any use for the type.
bool roster_wants(enum event_id id);

// The caller keeps the ids that are defined within bounds.
void roster_note(struct roster *roster, enum event_id id, const void *event);

// Each is NULL for an id that has not been defined.
static inline struct roster_process *roster_process(const struct roster *roster, uint32_t id)
{
	return id < roster->processes.count && roster->processes.items[id].event.id ? &roster->processes.items[id]
	                                                                            : NULL;
}

static inline struct roster_thread *roster_thread(const struct roster *roster, uint32_t id)
{
	return id < roster->threads.count && roster->threads.items[id].event.id ? &roster->threads.items[id] : NULL;
}

// What a trace that began now would say of the thread; STATE_UNKNOWN if there is nothing to say.
struct thread_state_event roster_state(const struct roster *roster, const struct roster_thread *thread);

void roster_cleanup(struct roster *roster);
