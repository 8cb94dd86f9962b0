// The profiles that wpr has built in. docs/windows.md is checked against this table.
#pragma once

#include "control/profile.h"

// One that has neither a profile nor flags has no meaning on Linux.
struct wpr_profile {
	const char *name, *about;
	const char *flags, *stacks; // as for xperf, or NULL
	const char *ours;           // one of our own that it also records, or NULL
	bool heap;
};

// Ends with a NULL name.
extern const struct wpr_profile wpr_profiles[];

// In any case, or NULL. The name ends at a dot, as in "CPU.Verbose.File".
const struct wpr_profile *wpr_profile_find(const char *name);

// Adds to a profile that flags_finish will complete.
void wpr_profile_add(const struct wpr_profile *built_in, bool light, struct profile *profile);
