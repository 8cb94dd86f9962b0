// Fills the OUTCOME_FIELDS of an event from what the kernel returned.
#pragma once

#include "record/session.h"

// The trace's id for a name such as "ENOENT"; 0 if the result is no error.
uint32_t outcome_error(struct session *session, int64_t result);

#define SET_OUTCOME(session, event, value) \
	((event)->interrupted = call_is_restart(value), (event)->result = (event)->interrupted ? UNKNOWN_I64 : (value), \
	 (event)->error = (value) < 0 ? outcome_error(session, value) : 0)
