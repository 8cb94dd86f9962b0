// One save of a recording that goes on: it waits, without blocking, for the names and bytes up to its moment, and then
// has a job merge the segments. The session's thread calls.
#pragma once

#include "record/output/storage.h"
#include "record/stacks/naming.h"

struct saving;

// The save ends at the session's present. What is under way then is written as unfinished, if `with_open_spans`.
bool saving_begin(struct session *session, struct storage *storage, bool with_open_spans, int fd, int64_t from_ns,
                  struct saving **saving_out, struct error *err);

// Until this is false, no segment may begin or be dropped, and saving_advance should be called soon.
bool saving_is_gathering(const struct saving *saving);

// True when the save is done, waiting up to `patience_ns` if only its job is left.
bool saving_advance(struct saving *saving, struct naming *naming, int64_t patience_ns);

void saving_hurry(struct saving *saving);
const struct recorder_saved *saving_result(const struct saving *saving);

// Waits for its job, if it has one. False if that is stuck, and so still uses the storage.
bool saving_free(struct saving *saving);
