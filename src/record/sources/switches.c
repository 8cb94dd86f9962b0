#include "record/session.h"

_Static_assert((int)IN_THREAD == (int)CONTEXT_THREAD && (int)IN_IRQ == (int)CONTEXT_IRQ &&
                       (int)IN_SOFTIRQ == (int)CONTEXT_SOFTIRQ && (int)IN_TIMER == (int)CONTEXT_TIMER,
               "probes report the trace's contexts");

static bool configure(struct session *session, struct probe_config *config, struct error *err)
{
	(void)config, (void)err;
	session->records_switches = true;
	return true;
}

static void on_switch(struct session *session, const struct ring_entry *entry)
{
	const struct scheduler_record *record = (const void *)entry->record;
	uint32_t prev = session_thread(session, record->head.tid), next = session_thread(session, record->head.detail);
	if (prev > THREAD_IDLE) {
		tasks_note_running(session, record->head.tid, entry->cpu, record->cpu_time);
		session->tasks.by_tid[record->head.tid].is_followed = true;
	}
	session->cpus[entry->cpu].thread = next;
	TRACE_ADD(session->writer, switch, .time_ns = session->now_ns, .cpu = entry->cpu, .prev = prev, .next = next,
	          .state = prev ? thread_state_from_kernel(record->cause) : STATE_UNKNOWN,
	          .stack = session_stack(session, entry, sizeof(*record)));
}

static void on_wakeup(struct session *session, const struct ring_entry *entry)
{
	const struct scheduler_record *record = (const void *)entry->record;
	uint32_t thread = session_thread(session, record->head.tid),
	         wakee = session_thread(session, record->head.detail);
	TRACE_ADD(session->writer, wakeup, .time_ns = session->now_ns, .cpu = entry->cpu, .wakee = wakee,
	          .thread = thread, .context = record->cause, .stack = session_stack(session, entry, sizeof(*record)));
}

const struct source switches_source = {
        .name = "switches",
        .about = "Every context switch and wake-up: who waited, where, for how long, and who ended the wait",
        .by_default = true,
        .stacks_by_default = true,
        .needs = SOURCE_BIT(context),
        .tracepoints = "sched_switch sched_waking sched_wakeup_new",
        .lost_bit = LOST_SWITCHES,
        .handlers = {[RECORD_SWITCH] = on_switch, [RECORD_WAKEUP] = on_wakeup},
        .configure = configure,
};
