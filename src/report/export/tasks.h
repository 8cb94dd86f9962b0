// The threads that an export's filters choose, and their processes.
#pragma once

#include "report/report.h"

struct chosen_tasks {
	bool *threads, *processes; // by id; NULL if there is no filter
};

// `where` is about the table `threads`, and may be NULL.
bool chosen_tasks_find(struct model *model, const char *where, struct chosen_tasks *tasks, struct error *err);

// These take ids of the model. What belongs to no process is about the machine, and stays.
static inline bool has_thread(const struct chosen_tasks *tasks, uint32_t thread)
{
	return !tasks->threads || tasks->threads[thread];
}

static inline bool has_process(const struct chosen_tasks *tasks, uint32_t process)
{
	return !tasks->processes || !process || tasks->processes[process];
}

static inline void chosen_tasks_cleanup(struct chosen_tasks *tasks)
{
	free(tasks->threads);
	free(tasks->processes);
}
