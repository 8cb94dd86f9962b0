// Ends the spans of system calls and io_uring requests.
#pragma once

#include "record/session.h"

// The trace's id for a name such as "ENOENT"; 0 if the result is no error.
uint32_t outcome_error(struct session *session, int64_t result);

// Fills the OUTCOME_FIELDS of an event from what the kernel returned.
#define SET_OUTCOME(session, event, value) \
	((event)->interrupted = call_is_restart(value), \
	 (event)->result = (event)->interrupted ? UNKNOWN_I64 : (value), \
	 (event)->error = (value) < 0 ? outcome_error(session, value) : 0)

// Drops the open spans whose end will never come.
typedef bool span_test(struct session *session, uint64_t key, const void *span);
void call_spans_drop_if(struct session *session, enum event_id id, span_test *is_stale);
