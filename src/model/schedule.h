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
	SWITCH_WAKER,
	SWITCH_WAKER_STACK,
	SWITCH_INTERRUPT,
	SWITCH_ON_CPU,
	SWITCH_PRIORITY, // the priority plus PRIORITY_CODE_OF_0, or 0
};

enum {
	PRIORITY_CODE_OF_0 = 2
};

bool schedule_build(struct model *model, struct table_build *build, struct error *err);
