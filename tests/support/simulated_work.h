// What the threads of a simulated machine do while they run: an event for each table that the scheduler does not fill.
//
// The numbers of files, peers and names grow with the trace, as they do on a real machine.
#pragma once

#include "trace/writer.h"

struct simulated_work {
	struct trace_writer *writer;
	uint64_t *random;
	uint64_t event_count;
	VEC(struct holdings { uint32_t blocks, mappings; }) holdings; // by process: how many it has yet to free
};

// A thread that is on a CPU.
struct worker {
	int64_t now_ns, since_ns;
	uint16_t cpu;
	uint32_t thread, process, stack;
};

// Maps a new process's code.
void simulated_work_start(struct simulated_work *work, int64_t now_ns, uint32_t process);

// Writes one event.
void simulated_work_step(struct simulated_work *work, const struct worker *worker);

void simulated_work_cleanup(struct simulated_work *work);
