// What `interrupts` needs to hear from `switches`, to leave out of a work item the time that its worker is off the CPU.
#pragma once

#include "record/session.h"

// The ids are the kernel's.
void interrupts_switch_worker(struct session *session, uint32_t prev_tid, uint32_t next_tid);

static inline void interrupts_note_switch(struct session *session, uint32_t prev_tid, uint32_t next_tid)
{
	if (session->spans.pools[EVENT_interrupt].by_key.count)
		interrupts_switch_worker(session, prev_tid, next_tid);
}
