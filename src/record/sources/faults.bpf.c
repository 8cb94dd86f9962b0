// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What all page faults need beyond `hard_faults`.
#include "record/probe/fault.h"

SEC("perf_event")
int faults_finish(struct sample_context *context)
{
	return fault_finish(context, 0, WANTS_STACKS(faults));
}

SEC("raw_tp/page_fault_user")
int faults_enter(__u64 *context)
{
	return fault_enter(context);
}
