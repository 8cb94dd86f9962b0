// Gives a program that floods its channel huge pages ahead of where it writes. Faults on new small pages would
// otherwise cost it more than its records do. Getting huge pages can wait, so neither the program nor the session's
// thread does it.
#pragma once

#include "record/job.h"
#include "record/programs/channel_reader.h"

// It starts zeroed.
struct channel_pager {
	struct job *job;
	char *start; // of what the job is about
	size_t size_bytes;
	size_t given_bytes; // to all channels that are still open; the caller takes off the `paged_until` of each that
	                    // closes
};

// Does nothing if it is still busy, or far enough ahead.
void channel_pager_run_ahead(struct channel_pager *pager, struct channel_reader *reader);

// False while a channel must not be released.
bool channel_pager_is_idle(struct channel_pager *pager, int64_t patience_ns);
