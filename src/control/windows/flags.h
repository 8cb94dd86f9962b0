// The kernel flags, groups and stack flags of xperf, with the names that .wprp files have for them, and the sources
// that record the same here. docs/windows.md is checked against these tables.
//
// To translate, start from a zeroed profile, add flags and stack flags in any order, and call flags_finish. What has no
// meaning on Linux ends up in the profile's `unsupported`.
#pragma once

#include "control/profile.h"

// Lists in these tables have spaces between their names. Each table ends with a NULL name.
struct kernel_flag {
	const char *name;
	const char *keywords; // what .wprp files call it
	const char *sources;  // "" if it is always recorded, NULL if it has no meaning on Linux
	const char *about;
};

struct kernel_group {
	const char *name, *flags;
};

// Stack flags that go to one source.
struct stack_flags {
	const char *names;
	const char *wpr_names; // those that .wprp files spell in another way
	const char *source;    // or NULL
};

extern const struct kernel_flag kernel_flags[];
extern const struct kernel_group kernel_groups[];
extern const struct stack_flags stack_flags[];

// Whether a name is that of a kernel flag or group, in any case.
bool flags_is_kernel(const char *name);

// "base+cswitch", as for -on and -traceFlags. An unknown name is a usage error.
bool flags_add_kernel(struct profile *profile, const char *list, struct error *err);

// "Profile+CSwitch", "@FILE" or "0x0f2e", as for -stackwalk.
bool flags_add_stacks(struct profile *profile, const char *list, struct error *err);

// One name of a .wprp file. These return false, and add nothing, if it is unknown or has no meaning on Linux.
bool flags_add_keyword(struct profile *profile, const char *keyword, int line);
bool flags_add_stack(struct profile *profile, const char *name, int line);

// As on Windows, only what a stack flag names has stacks, and a stack flag turns no event on.
void flags_finish(struct profile *profile);
