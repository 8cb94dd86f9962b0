// One step of a series, from when its recording has begun until its trace is saved: waiting for its end, and gathering
// its story. Each step_trace_ function first tells systemd that the recording runs.
#pragma once

#include "record/boot/take.h"

struct step {
	const struct boot_plan *plan;
	struct take take;
	bool was_stopped; // by SIGTERM, other than at the end of the shutdown that was being traced

	// Tried while waiting, until it has worked once. May be NULL.
	bool (*duty)(const struct boot_plan *plan, struct error *err);
};

// Blocks the signals that ask for an end, so that waiting can take them.
struct step step_init(const struct boot_plan *plan);

void step_do_duty(struct step *step);

// Until start-up has finished, and perhaps the machine is idle; or the plan's limit.
void step_await_startup(struct step *step, bool until_idle);

bool step_trace_boot(struct step *step, struct error *err);
bool step_trace_shutdown(struct step *step, struct error *err);
bool step_trace_sleep(struct step *step, struct error *err);
