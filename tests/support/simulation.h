// A simulated scheduler, which writes its events as the recorder would and keeps its own books on every thread.
//
// Threads are preempted, sleep, are woken by threads and interrupts (sometimes before they have left their CPU, and
// sometimes without leaving at all), fork, exec and exit.
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "model/model.h"

struct simulation_options {
	uint64_t seed;
	uint64_t event_count; // of switches and wake-ups
	unsigned cpu_count, thread_count;
	unsigned change_one_in; // how rarely a step forks, execs or exits; 0 for never
	struct range range;     // the books count only time in this
	// The switches and wake-ups of CPU 0 in this stretch are dropped, and a `lost` event says so.
	struct range lost;
	unsigned sample_one_in; // how rarely a step samples a busy CPU, which is an event too; 0 for never
	unsigned stack_count;   // 0 for a few dozen
	bool fills_all_tables;  // threads also do the work of support/simulated_work.h, and processes end
};

struct thread_books {
	int64_t run_ns, ready_ns, wait_ns;
	int64_t woken_by_threads; // the sum of the ids of the threads that ended its waits, over the whole trace
};

struct books {
	struct thread_books *items; // by thread id
	size_t count, capacity;
};

// The same trace, opened with every table loaded. Aborts on failure.
struct model *simulation_open(const struct simulation_options *options);

// Release the books with SCOPED(vec).
bool simulation_write(const struct simulation_options *options, int fd, struct books *books_out, struct error *err);
