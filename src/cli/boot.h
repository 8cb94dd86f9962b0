// Arming and disarming, for `boot` and for the Windows tools' ways to ask for it. Each returns an exit status.
#pragma once

#include "record/boot/plan.h"

// Whether the machine may be rebooted or put to sleep.
enum boot_consent {
	BOOT_ASK, // at the terminal; without one, no
	BOOT_AGREED,
	BOOT_ARM_ONLY,
};

int boot_begin(struct boot_plan *plan, const struct record_options *options, enum boot_consent consent);

// Ends the trace that is being recorded, and moves the newest trace to `path`. Either argument may be NULL.
int boot_end(const char *path, const char *note);

int boot_cancel(void);
int boot_show_status(void);
