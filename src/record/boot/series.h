// Runs an armed plan, step by step, as the two units of record/boot/arming.h.
//
// A reboot loop cannot come of it. A step is counted on the disk before the next reboot is asked for, and any failure,
// a step that never ended among them, disarms.
#pragma once

#include "record/boot/plan.h"

// Records for a moment, so that what would fail at boot fails now.
bool series_try(const struct boot_plan *plan, struct error *err);

// Makes ready for the next step: the next boot will run it, or its recording has begun. There must be one.
bool series_prepare(const struct boot_plan *plan, struct error *err);

// Brings that step about. Only for a plan that the user has confirmed.
bool series_trigger(const struct boot_plan *plan, struct error *err);

// The unit that runs from early in a boot, and the one that is started before a shutdown or a sleep.
bool series_run_early(struct error *err);
bool series_run_late(struct error *err);

bool series_is_running(void);

// Ends the step that is being recorded, and with it the series. Its trace is saved if the plan is still there.
void series_stop(void);
