// SPDX-License-Identifier: MIT OR GPL-2.0-only
// CPU samples.
#include "record/probe/sample.h"

SEC("perf_event")
int samples_take(struct sample_context *context)
{
	return take_sample(context, RECORD_SAMPLE, 0, WANTS_STACKS(samples));
}
