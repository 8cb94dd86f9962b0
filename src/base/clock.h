// The system's clocks in nanoseconds. Any thread may call.
#pragma once

#include <time.h>

#include "base/units.h"

static inline int64_t timespec_ns(struct timespec time)
{
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

static inline struct timespec timespec_of(int64_t ns)
{
	return (struct timespec){ns / NS_PER_S, ns % NS_PER_S};
}

static inline int64_t clock_ns(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return timespec_ns(now);
}

// For a wait by CLOCK_MONOTONIC.
static inline struct timespec deadline_after(int64_t ns)
{
	return timespec_of(clock_ns(CLOCK_MONOTONIC) + ns);
}
