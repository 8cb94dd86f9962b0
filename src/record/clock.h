// The one clock of a recording: CLOCK_BOOTTIME, as probes see it.
#pragma once

#include <stdint.h>
#include <time.h>

int64_t clock_ns(clockid_t clock);

// Unlike clock_ns(CLOCK_BOOTTIME), it is not shifted by a time namespace.
int64_t probe_clock_ns(void);
