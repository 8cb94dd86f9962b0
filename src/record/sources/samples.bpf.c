// SPDX-License-Identifier: MIT OR GPL-2.0-only
// CPU samples. The detail says whether one landed in a softirq.
#include "record/probe/handlers.h"
#include "record/probe/sample.h"

SEC("perf_event")
int samples_take(struct sample_context *context)
{
	return take_sample(context, RECORD_SAMPLE, handlers_note_sample(), WANTS_STACKS(samples));
}
