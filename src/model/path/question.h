// Whose elapsed time is to be explained: one or more stretches, each of one thread.
#pragma once

#include "model/model.h"

// It goes by its thread at the end: before that thread's exec, it is the one that called exec.
struct episode {
	uint32_t thread;
	int64_t from_ns, to_ns;
};

struct question {
	struct episode *items; // none is empty
	size_t count, capacity;
};

// Each adds what lies within the range, if anything does. Release the question with SCOPED(vec).
void question_add(struct question *question, const struct model *model, struct episode episode, struct range range);

// The life of a thread. With `through_execs` it includes the programs that its tid ran before and after.
void question_add_thread(struct question *question, const struct model *model, uint32_t thread, bool through_execs,
                         struct range range);

// The recorded command from its exec on, or the one process that was recorded with --pid. False if there is neither.
bool question_add_recorded(struct question *question, struct model *model, struct range range);

int64_t question_elapsed_ns(const struct question *question);

// Whether it is the thread that its process began with.
static inline bool thread_is_main(const struct model *model, const struct thread *thread)
{
	const struct process *process = model_process(model, thread->process);
	return thread->defined &&
	       (model->is_windows ? thread == model_thread(model, process->first_thread) : thread->tid == process->pid);
}
