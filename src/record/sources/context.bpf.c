// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Which kind of interrupt each CPU is in, since the thread that an interrupt lands on is not the waker.
#include "record/probe/handlers.h"
#include "record/probe/x86_64_vectors.h"

HANDLER_EXITS(context_device, "irq_handler_exit", HANDLER_DEVICE)
HANDLER_EXITS(context_vector, FIRST_VECTOR "_exit", HANDLER_VECTOR)
HANDLER_EXITS(context_hrtimer, "hrtimer_expire_exit", HANDLER_HRTIMER)
HANDLER_EXITS(context_softirq, "softirq_exit", HANDLER_SOFTIRQ)

SEC("raw_tp/irq_handler_entry")
int context_device_enter(__u64 *context)
{
	handler_enter(HANDLER_DEVICE, context[0], IN_IRQ);
	return 0;
}

SEC("raw_tp/" FIRST_VECTOR "_entry")
int context_vector_enter(__u64 *context)
{
	handler_enter(HANDLER_VECTOR, context[0], IN_IRQ);
	return 0;
}

SEC("raw_tp/hrtimer_expire_entry")
int context_hrtimer_enter(__u64 *context)
{
	const struct hrtimer___handlers *timer = (void *)context[0];
	struct running_handler *handler = handler_enter(HANDLER_HRTIMER, context[0], IN_TIMER);
	if (handler)
		handler->function = (__u64)BPF_CORE_READ(timer, function);
	return 0;
}

SEC("raw_tp/softirq_entry")
int context_softirq_enter(__u64 *context)
{
	bool runs_timers = (__u32)context[0] == TIMER_SOFTIRQ || (__u32)context[0] == HRTIMER_SOFTIRQ;
	handler_enter(HANDLER_SOFTIRQ, context[0], runs_timers ? IN_TIMER : IN_SOFTIRQ);
	return 0;
}
