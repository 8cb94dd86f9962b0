// Batteries, mains and thermometers. Asking one can take long enough to lose events, so a thread of their own does it,
// once a second. The session's thread calls.
#pragma once

#include "record/session.h"

struct slow_meters;

// Finds them and takes the first readings.
struct slow_meters *slow_meters_start(void);

// Writes the readings that have changed, or else all of them.
void slow_meters_write(struct slow_meters *meters, struct session *session, bool all);

void slow_meters_free(struct slow_meters *meters);
