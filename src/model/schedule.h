// Replays the scheduler's events into the rows of `switches`: for each thread, a wait and the run that follows.
#pragma once

#include "model/table.h"

enum switch_store {
	SWITCH_TIME,
	SWITCH_OUT,
	SWITCH_CPU,
	SWITCH_THREAD,
	SWITCH_STATE,
	SWITCH_WAIT,
	SWITCH_READY,
	SWITCH_RUN,
	SWITCH_STACK,
	SWITCH_WAKER_KIND,
	SWITCH_WAKER, // a waker_code
	SWITCH_WAKER_STACK,
	SWITCH_INTERRUPT,
	SWITCH_ON_CPU,
	SWITCH_PRIORITY, // the priority plus PRIORITY_CODE_OF_0, or 0
	SWITCH_PREVIOUS,
	SWITCH_WOKE,
};

enum {
	PRIORITY_CODE_OF_0 = 2
};

// The thread that sent a packet, and so woke its reader through a softirq, is kept beyond the ids of threads, where no
// lookup takes it for a waker. There THREAD_IDLE stands for a sender outside the recording.
static inline uint32_t waker_code(const struct model *model, uint32_t thread, enum waker_context context,
                                  bool by_sender)
{
	if (by_sender)
		return MAX(thread, THREAD_IDLE) + model->threads.count;
	return ((context == CONTEXT_THREAD) & (thread > THREAD_IDLE)) * thread; // no branch could be predicted
}

// 0 if there is none.
static inline uint32_t waker_code_sender(const struct model *model, uint32_t code)
{
	return code < model->threads.count ? 0 : code - model->threads.count;
}

bool schedule_build(struct model *model, struct table_build *build, struct error *err);
