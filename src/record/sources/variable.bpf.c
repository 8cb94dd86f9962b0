// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The sampler runs this for each change, which puts it in time order with everything else, and counts it if it is lost.
#include "record/probe/records/uprobes.h"
#include "record/probe/ring.h"

// No tracepoint has this name. Returns whether it was written.
SEC("raw_tp/never")
int variable_note(__u64 *context)
{
	struct ring *ring = hold_ring();
	struct reservation reserved;
	struct variable_record *record = ring ? record_begin(ring, RECORD_VARIABLE, sizeof(*record), &reserved) : NULL;
	if (!record)
		return 0;
	record->head.tid = TID_OUTSIDE;
	record->head.detail = context[0];
	record->watch = context[1];
	record->value = context[2];
	record_end(&record->head, &reserved);
	return 1;
}
