// The one clock of a recording: CLOCK_BOOTTIME, as probes see it.
#pragma once

#include "base/clock.h"

// Unlike clock_ns(CLOCK_BOOTTIME), it is not shifted by a time namespace.
int64_t probe_clock_ns(void);
