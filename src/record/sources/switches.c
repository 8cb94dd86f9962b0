#include "record/probe/records/scheduling.h"
#include "record/sources/interrupts.h"

_Static_assert((int)IN_THREAD == (int)CONTEXT_THREAD && (int)IN_IRQ == (int)CONTEXT_IRQ &&
                       (int)IN_SOFTIRQ == (int)CONTEXT_SOFTIRQ && (int)IN_TIMER == (int)CONTEXT_TIMER,
               "probes report the trace's contexts");

// What the trace has last said of the thread with some id of the kernel's.
struct told_priority {
	uint32_t thread;
	struct priority priority;
};

struct switches {
	struct cgroups cpu_groups;
	struct told_priority told[MOST_TIDS]; // only the pages for ids in use are ever touched
};

static void free_switches(void *state)
{
	cgroups_cleanup(&((struct switches *)state)->cpu_groups);
	free(state);
}

static void forget(struct session *session)
{
	struct switches *switches = mem_zalloc(sizeof(*switches));
	cgroups_init_cpu(&switches->cpu_groups);
	void *old = EXCHANGE(session->states[SOURCE_switches], switches);
	if (old)
		free_switches(old);
}

static bool configure(struct session *session, struct probe_config *config, struct error *err)
{
	(void)config, (void)err;
	session->records_switches = true;
	forget(session);
	return true;
}

static int64_t priority_number(uint8_t low_byte)
{
	return low_byte == UINT8_MAX ? -1 : low_byte;
}

static void write_priority(struct session *session, uint32_t thread, struct priority priority, uint32_t donor)
{
	enum {
		PRIORITY_OF_NICE_0 = 120
	};
	static const char *const policies[] = {"normal", "fifo", "round-robin", "batch",
	                                       NULL,     "idle", "deadline",    "ext"};
	const char *policy = priority.policy < COUNT_OF(policies) ? policies[priority.policy] : NULL;
	TRACE_ADD(session->writer, priority, .time_ns = session->now_ns, .thread = thread,
	          .priority = priority_number(priority.effective), .base = priority_number(priority.base),
	          .nice = priority.of_nice - PRIORITY_OF_NICE_0, .policy = policy ? session_word(session, policy) : 0,
	          .donor = donor);
}

static inline void note_priority(struct session *session, uint32_t tid, uint32_t thread, struct priority priority,
                                 uint32_t donor)
{
	struct told_priority *told = &((struct switches *)session->states[SOURCE_switches])->told[tid];
	if (thread <= THREAD_IDLE || (told->thread == thread && !memcmp(&told->priority, &priority, sizeof(priority))))
		return;
	*told = (struct told_priority){thread, priority};
	write_priority(session, thread, priority, donor);
}

static void on_switch(struct session *session, const struct ring_entry *entry)
{
	const struct switch_record *whole = (const void *)entry->record;
	const struct scheduler_record *record = &whole->scheduler;
	uint32_t prev = session_thread(session, record->head.tid), next = session_thread(session, record->head.detail);
	if (prev > THREAD_IDLE) {
		tasks_note_running(session, record->head.tid, entry->cpu, record->cpu_time);
		session->tasks.by_tid[record->head.tid].is_followed = true;
	}
	session->cpus[entry->cpu].thread = next;
	note_priority(session, record->head.tid, prev, whole->prev, 0);
	note_priority(session, record->head.detail, next, whole->next, 0);
	interrupts_note_switch(session, record->head.tid, record->head.detail);
	TRACE_ADD(session->writer, switch, .time_ns = session->now_ns, .cpu = entry->cpu, .prev = prev, .next = next,
	          .state = prev ? thread_state_from_kernel(record->cause) : STATE_UNKNOWN,
	          .stack = session_stack(session, entry, sizeof(*whole)));
}

static void on_wakeup(struct session *session, const struct ring_entry *entry)
{
	const struct scheduler_record *record = (const void *)entry->record;
	uint32_t thread = session_thread(session, record->head.tid),
	         wakee = session_thread(session, record->head.detail);
	TRACE_ADD(session->writer, wakeup, .time_ns = session->now_ns, .cpu = entry->cpu, .wakee = wakee,
	          .thread = thread, .context = record->cause & ~WOKEN_BY_SENDER,
	          .stack = session_stack(session, entry, sizeof(*record)),
	          .by_sender = !!(record->cause & WOKEN_BY_SENDER));
}

static void on_inherit(struct session *session, const struct ring_entry *entry)
{
	const struct inherit_record *record = (const void *)entry->record;
	uint32_t thread = session_thread(session, record->head.tid);
	note_priority(session, record->head.tid, thread, record->priority,
	              session_thread(session, record->head.detail));
}

static void on_migration(struct session *session, const struct ring_entry *entry)
{
	static const char *const reasons[] = {[MIGRATED_AT_WAKEUP] = "wakeup",
	                                      [MIGRATED_FOR_BALANCE] = "balance",
	                                      [MIGRATED_FOR_AFFINITY] = "affinity"};
	const struct migration_record *record = (const void *)entry->record;
	TRACE_ADD(session->writer, migration, .time_ns = session->now_ns,
	          .thread = session_thread(session, record->head.tid), .from_cpu = (int32_t)record->from_cpu,
	          .cpu = record->to_cpu, .reason = session_word(session, reasons[record->head.detail]));
}

static void on_throttle(struct session *session, const struct ring_entry *entry)
{
	const struct throttle_record *record = (const void *)entry->record;
	struct switches *switches = session->states[SOURCE_switches];
	bool has_group = record->cgroup_id;
	TRACE_ADD(session->writer, throttle, .time_ns = session->now_ns, .cpu = record->head.detail,
	          .thread = session_thread(session, record->head.tid),
	          .cgroup = has_group ? cgroups_path(&switches->cpu_groups, session->writer, record->cgroup_id) : 0,
	          .refill_ns = has_group ? MAX(record->refill_ns, 0) : UNKNOWN_I64);
}

const struct source switches_source = {
        .name = "switches",
        .about =
                "Every context switch and wake-up: who waited, where, how long and for whom; priorities and migrations",
        .stacks_by_default = true,
        .needs = SOURCE_BIT(context),
        .tracepoints = "sched_switch sched_waking sched_wakeup_new",
        .lost_bit = LOST_SWITCHES,
        .handlers = {[RECORD_SWITCH] = on_switch,
                     [RECORD_WAKEUP] = on_wakeup,
                     [RECORD_INHERIT] = on_inherit,
                     [RECORD_MIGRATION] = on_migration,
                     [RECORD_THROTTLE] = on_throttle},
        .configure = configure,
        .forget = forget,
        .free = free_switches,
};
