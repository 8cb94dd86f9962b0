// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Which kind of interrupt each CPU is in, since the thread that an interrupt lands on is not the waker. The kernel's
// own count is out of reach where it has no data symbols. Exits come first, so that they are attached first.
#include "record/probe/x86_64.h"

PROBE_INLINE int enter_interrupt(enum cpu_context level, enum cpu_context shown)
{
	struct ring *ring = ring_of(bpf_get_smp_processor_id());
	if (ring) {
		ring->outer_interrupt[level] = ring->interrupt;
		ring->interrupt = shown;
	}
	return 0;
}

PROBE_INLINE int leave_interrupt(enum cpu_context level)
{
	struct ring *ring = ring_of(bpf_get_smp_processor_id());
	if (ring) {
		// Nothing but a thread lies under a softirq.
		ring->interrupt = level == IN_SOFTIRQ ? 0 : ring->outer_interrupt[level];
		ring->outer_interrupt[level] = 0;
	}
	return 0;
}

#define TRACK_INTERRUPT(name, level, shown) \
	SEC("raw_tp/" #name "_exit") int context_##name##_0(__u64 *context) \
	{ \
		(void)context; \
		return leave_interrupt(level); \
	} \
	SEC("raw_tp/" #name "_entry") int context_##name##_1(__u64 *context) \
	{ \
		(void)context; \
		return enter_interrupt(level, shown); \
	}
#define TRACK_VECTOR(name) TRACK_INTERRUPT(name, IN_IRQ, IN_IRQ)

TRACK_INTERRUPT(irq_handler, IN_IRQ, IN_IRQ)
TRACK_INTERRUPT(hrtimer_expire, IN_TIMER, IN_TIMER)
TRACK_INTERRUPT(softirq, IN_SOFTIRQ,
                (__u32)context[0] == TIMER_SOFTIRQ || (__u32)context[0] == HRTIMER_SOFTIRQ ? IN_TIMER : IN_SOFTIRQ)
INTERRUPT_VECTORS(TRACK_VECTOR)
