#include "record/session.h"

#include <stdarg.h>
#include <stdio.h>

#include "control/protocol.h"
#include "record/clock.h"
#include "record/programs/transport.h"
#include "record/stacks/spaces.h"
#include "trace/start_time.h"

enum thread_state thread_state_from_kernel(uint32_t bits)
{
	enum {
		INTERRUPTIBLE = 1,
		UNINTERRUPTIBLE = 2,
		STOPPED = 4,
		TRACED = 8,
		PARKED = 0x40,
		DEAD = 0x80
	};
	enum {
		WAKING = 0x200,
		NO_LOAD = 0x400,
		NEW = 0x800,
		FROZEN = 0x8000
	};
	if (!bits || bits & WAKING)
		return STATE_READY;
	if (bits & INTERRUPTIBLE)
		return STATE_SLEEPING;
	if (bits & (NO_LOAD | PARKED))
		return STATE_IDLE;
	if (bits & (STOPPED | TRACED | FROZEN))
		return STATE_STOPPED;
	return bits & DEAD ? STATE_DEAD : bits & NEW ? STATE_NEW : STATE_BLOCKED;
}

void session_add_fact(struct session *session, const char *name, const char *format, ...)
{
	char value[512];
	va_list args;
	va_start(args, format);
	vsnprintf(value, sizeof(value), format, args);
	va_end(args);
	trace_writer_fact(session->writer, name, value);
}

void session_remark(struct session *session, const char *format, ...)
{
	char text[400];
	va_list args;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	struct buffer *remarks = &session->remarks;
	if (strstr(buffer_text(remarks), text) || remarks->count + strlen(text) + 2 > MOST_REMARK_BYTES)
		return;
	buffer_printf(remarks, "%s%s", remarks->count ? "\n" : "", text);
	trace_writer_fact(session->writer, "remarks", buffer_text(remarks));
}

void session_add_start_time(struct session *session)
{
	int64_t start_ns = session->origin_ns + session->segment_ns;
	start_time_write(session->writer, start_ns, clock_ns(CLOCK_REALTIME) - (probe_clock_ns() - start_ns));
}

void session_add_loss(struct session *session, int64_t from_ns, int64_t to_ns, int cpu, uint64_t count,
                      uint32_t affects, const char *reason)
{
	if (!session->started)
		return;
	from_ns = MAX(from_ns, session->origin_ns + session->segment_ns);
	session->lost_events += count;
	session->gaps += !count;
	session->lost_until_ns = MAX(session->lost_until_ns, to_ns);
	session->lost_switches |= affects & LOST_SWITCHES;
	session->lost_processes |= affects & LOST_PROCESSES;
	TRACE_ADD(session->writer, lost, .time_ns = from_ns - session->origin_ns,
	          .duration_ns = MAX(to_ns - from_ns, 0), .cpu = cpu, .count = count, .affects = affects,
	          .reason = trace_writer_string(session->writer, reason));
}

static uint32_t kernel_half(struct session *session, const struct ring_entry *entry, struct cursor *rest)
{
	if (entry->record->kernel_half != HALF_FOLLOWS)
		return entry->record->kernel_half;
	const struct kernel_walk *walk = cursor_take(rest, sizeof(*walk));
	cursor_take(rest, walk->copy_bytes);
	session->kernel_stacks_walked++;
	return kernel_stacks_add_walk(session->kernel_stacks, walk,
	                              entry->kind == RECORD_SAMPLE || entry->kind == RECORD_OVERFLOW);
}

// 0 if the thread has no user half, and STACK_INCOMPLETE if it was lost.
static uint32_t user_half(struct session *session, const struct ring_entry *entry, struct cursor *rest)
{
	const struct process *process = session->tasks.by_tid[entry->record->tid].process;
	uint32_t half = entry->record->user_half;
	if (half >= HALF_FIRST_ID) {
		uint32_t stack = user_stacks_recall(session->user_stacks, process, half);
		session->stacks_verified += stack != 0;
		return stack ? stack : STACK_INCOMPLETE;
	}
	if (half != HALF_FOLLOWS)
		return half == HALF_ABSENT ? 0 : STACK_INCOMPLETE;
	const struct user_copy *copy = cursor_take(rest, sizeof(*copy));
	session->stacks_copied++;
	return user_stacks_unwind(session->user_stacks, process, entry->cpu, copy->key, &copy->state, copy->stack);
}

uint32_t session_stack(struct session *session, const struct ring_entry *entry, size_t own_bytes)
{
	if (entry->record->user_half == HALF_UNWANTED)
		return 0;
	struct cursor rest = ring_entry_rest(entry, own_bytes);
	uint32_t kernel = kernel_half(session, entry, &rest), user = user_half(session, entry, &rest);
	session->lost_stacks += kernel == HALF_LOST || user == STACK_INCOMPLETE;
	// Without its inner half, a stack would seem to end in a function that it only passed through.
	if (kernel == HALF_LOST || (kernel == HALF_ABSENT && user == STACK_INCOMPLETE))
		return 0;
	return kernel == HALF_ABSENT ? user : kernel_stacks_join(session->kernel_stacks, user, kernel);
}

static void advance(struct session *session, int64_t time_ns)
{
	if (session->started)
		session->now_ns = MAX(session->now_ns, time_ns - session->origin_ns);
}

static inline void apply_notices(struct session *session, int64_t until_ns)
{
	for (const struct mapping_notice *notice; (notice = mapping_queue_take(&session->mapping_queue, until_ns));) {
		advance(session, notice->time_ns);
		spaces_on_notice(session, notice);
	}
}

void session_advance(struct session *session, int64_t time_ns)
{
	apply_notices(session, time_ns);
	advance(session, time_ns);
}

static uint32_t affected_by(const struct session *session, uint64_t kinds)
{
	uint32_t affects = 0;
	for (int kind = 0; kind < RECORD_KINDS; kind++)
		if (kinds >> kind & 1)
			affects |= session->lost_bits[kind];
	return affects;
}

static void note_full_tables(struct session *session, unsigned cpu, int64_t from_ns, int64_t to_ns)
{
	__u64 *kinds = &probes_ring(session->probes, cpu)->overflow_kinds;
	if (session->started && __atomic_load_n(kinds, __ATOMIC_RELAXED))
		session_add_loss(session, from_ns, to_ns, (int)cpu, 0,
		                 affected_by(session, __atomic_exchange_n(kinds, 0, __ATOMIC_RELAXED)),
		                 "there were too many sockets or requests to follow");
}

static void note_ring_losses(struct session *session, unsigned cpu, int64_t horizon_ns)
{
	struct ring *ring = probes_ring(session->probes, cpu);
	uint64_t count = __atomic_load_n(&ring->lost_count, __ATOMIC_ACQUIRE);
	if (count == session->cpus[cpu].lost_count)
		return;
	int64_t first_ns = (int64_t)__atomic_exchange_n(&ring->lost_first_ns, 0, __ATOMIC_ACQ_REL);
	int64_t last_ns = (int64_t)__atomic_load_n(&ring->lost_last_ns, __ATOMIC_ACQUIRE);
	uint64_t kinds = __atomic_exchange_n(&ring->lost_kinds, 0, __ATOMIC_ACQ_REL);
	// A loss that raced with the last look left no time or kind.
	uint32_t affects = affected_by(session, kinds ? kinds : UINT64_MAX);
	session_add_loss(session, MIN(first_ns ? first_ns : last_ns, horizon_ns), last_ns, (int)cpu,
	                 count - EXCHANGE(session->cpus[cpu].lost_count, count), affects, "buffer full");
	session->has_overflowed = true;
}

static void note_perf_losses(struct session *session)
{
	bool lost_mappings = false;
	VEC_FOR(loss, &session->mapping_queue.losses) {
		session_add_loss(session, loss->from_ns, loss->to_ns, (int)loss->cpu, loss->count,
		                 loss->throttled ? LOST_SAMPLES : LOST_MAPPINGS,
		                 loss->throttled ? "the kernel throttled sampling" : "mapping buffer full");
		lost_mappings |= !loss->throttled;
	}
	session->mapping_queue.losses.count = 0;
	if (lost_mappings)
		spaces_read_all(session);
}

bool session_drain(struct session *session, int64_t horizon_ns)
{
	int64_t from_ns = session->origin_ns + session->now_ns;
	spaces_use_late_files(session);
	// Records first: the mappings that their stacks lie in were then all reported before the queue is read.
	rings_begin(&session->rings, horizon_ns);
	if (session->transport)
		transport_begin(session);
	for (unsigned cpu = 0; cpu < session->probes->cpu_count; cpu++)
		perf_ring_read(&session->cpus[cpu].mappings, cpu, &session->mapping_queue);
	mapping_queue_sort(&session->mapping_queue);

	for (struct ring_entry entry; rings_next(&session->rings, &entry);) {
		int64_t time_ns = (int64_t)entry.record->time_ns;
		if (session->transport)
			transport_deliver(session, time_ns);
		apply_notices(session, time_ns);
		advance(session, time_ns);
		if (entry.kind <= RECORD_EXIT && session->transport)
			transport_before_task(session, &entry);
		if (session->started || entry.kind <= RECORD_FILE_NAME)
			session->handlers[entry.kind](session, &entry);
		if (session->hooks.on_entry)
			session->hooks.on_entry(session->hooks.context, session, &entry);
	}
	if (!session->rings.stalled) {
		if (session->transport)
			transport_deliver(session, horizon_ns);
		session_advance(session, horizon_ns);
	}
	if (session->transport)
		transport_end(session);
	for (unsigned cpu = 0; cpu < session->probes->cpu_count; cpu++) {
		note_ring_losses(session, cpu, horizon_ns);
		note_full_tables(session, cpu, from_ns, horizon_ns);
	}
	note_perf_losses(session);
	return !session->rings.stalled;
}

void session_drain_fully(struct session *session, int64_t horizon_ns)
{
	while (!session_drain(session, horizon_ns))
		usleep(100);
}
