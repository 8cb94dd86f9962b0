// Spreads independent jobs over the cores that the process may use.
#pragma once

#include <stddef.h>

// How many threads parallel_for uses at most.
unsigned parallel_width(void);

// Calls `run` for each job in [0, job_count), starting them in order, and returns when all are done. `worker` is below
// parallel_width() and no two calls at once share it, so it can index scratch space.
void parallel_for(size_t job_count, void (*run)(void *context, size_t job, unsigned worker), void *context);
