// Readings that need not be whole numbers.
#pragma once

#include <math.h>
#include <string.h>

#include "trace/events.h"

// Sets `value` and `real`. What is not a finite number becomes unknown.
static inline void counter_set_real(struct counter_event *event, double reading)
{
	event->real = 0;
	event->value = !isfinite(reading)       ? UNKNOWN_I64
	               : fabs(reading) < 0x1p63 ? llround(reading)
	               : reading < 0            ? -INT64_MAX
	                                        : INT64_MAX;
	if (isfinite(reading) && (fabs(reading) >= 0x1p63 || (double)event->value != reading))
		memcpy(&event->real, &reading, sizeof(reading));
}

// NAN if it is unknown.
static inline double counter_real(const struct counter_event *event)
{
	double reading = event->value == UNKNOWN_I64 ? NAN : (double)event->value;
	if (event->real)
		memcpy(&reading, &event->real, sizeof(reading));
	return reading;
}
