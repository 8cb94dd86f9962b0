// SPDX-License-Identifier: MIT OR GPL-2.0-only
// CPU samples. The detail says whether one landed in a softirq.
#include "record/probe/handlers.h"
#include "record/probe/sample.h"

SEC("perf_event")
int samples_take(struct sample_context *context)
{
	const struct ring *ring = SOURCE_IS_ON(interrupts) ? ring_of(bpf_get_smp_processor_id()) : NULL;
	return take_sample(context, RECORD_SAMPLE, ring && is_in_softirq(ring), WANTS_STACKS(samples));
}
