// What the settings of an xperf session record, as our own options. It starts nothing.
#pragma once

#include "cli/compat/loggers.h"
#include "cli/compat/standing.h"

// `options` starts zeroed, and gets one profile. The rate and a heap session's processes by name are left to the
// caller.
bool xperf_translate(const struct logger_settings *settings, const struct standing *standing,
                     struct record_options *options, struct error *err);

// The profiles that xperf has built in, as perf!NAME.InBuffer and perf!NAME.InSequentialFile. Ends with a NULL name.
extern const struct perf_profile {
	const char *name, *wpr_name;
} perf_profiles[];

// Whether the session records to memory, by its options or by its profile's name.
bool xperf_is_buffering(const struct logger_settings *settings);
