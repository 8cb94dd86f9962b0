#include "record/sources/interrupts.h"

#include "record/probe/x86_64_vectors.h"

// A handler that has no address, since its number says what it is.
struct fixed_handler {
	const char *name, *function;
};

// A work item under way. Its `own_ns` is counted up to `counted_ns`.
struct work {
	struct interrupt_event event;
	uint64_t function;
	int64_t counted_ns;
	uint32_t switch_count; // the worker's, going by the switches that were seen
	bool is_running;
};

struct interrupts {
	const char *balancer; // the function of the SCHED softirq
};

static bool configure(struct session *session, struct probe_config *config, struct error *err)
{
	(void)err;
	if (config->sources & SOURCE_BIT(switches))
		probes_leave_out(session->probes, "interrupts_switch");
	const char *newer = "sched_balance_softirq";
	struct interrupts state = {kernel_has_name(&session->kernel, newer) ? newer : "run_rebalance_domains"};
	session->states[SOURCE_interrupts] = mem_copy(&state, sizeof(state));
	return true;
}

static struct fixed_handler softirq_handler(const struct interrupts *state, uint32_t number)
{
	const struct fixed_handler handlers[] = {
	        {"HI", "tasklet_hi_action"},   {"TIMER", "run_timer_softirq"}, {"NET_TX", "net_tx_action"},
	        {"NET_RX", "net_rx_action"},   {"BLOCK", "blk_done_softirq"},  {"IRQ_POLL", "irq_poll_softirq"},
	        {"TASKLET", "tasklet_action"}, {"SCHED", state->balancer},     {"HRTIMER", "hrtimer_run_softirq"},
	        {"RCU", "rcu_core_si"},
	};
	return number < COUNT_OF(handlers) ? handlers[number] : (struct fixed_handler){0};
}

static struct fixed_handler vector_handler(uint32_t number)
{
#define DESCRIBE_VECTOR(name, number, function, may_wake) [number] = {#name, #function},
	static const struct fixed_handler handlers[UINT8_MAX + 1] = {INTERRUPT_VECTORS(DESCRIBE_VECTOR)};
	// A spurious interrupt can have any number.
	return handlers[handlers[(uint8_t)number].name ? (uint8_t)number : UINT8_MAX];
}

static void name_fixed(struct session *session, struct fixed_handler handler, struct interrupt_event *event)
{
	if (!handler.name)
		return;
	event->name = session_word(session, handler.name);
	event->module = session_word(session, "kernel");
	event->function = session_word(session, handler.function);
}

// Puts the handler on top of the stack, if there is one.
static void name_function(struct session *session, __u64 function, struct interrupt_event *event)
{
	if (!function)
		return;
	uint32_t half = kernel_stacks_add(session->kernel_stacks, &function, 1, true);
	event->handler = kernel_stacks_join(session->kernel_stacks, 0, half);
	if (event->stack)
		event->stack = kernel_stacks_join(session->kernel_stacks, event->stack, half);
}

static uint32_t name_string(struct session *session, const char *name)
{
	return name[0] ? trace_writer_string(session->writer, name) : 0;
}

static void count_work(struct work *work, int64_t now_ns)
{
	if (work->is_running)
		work->event.own_ns += now_ns - work->counted_ns;
	work->counted_ns = now_ns;
}

static void on_interrupt(struct session *session, const struct ring_entry *entry)
{
	static const char *const kinds[HANDLER_KINDS] = {
	        [HANDLER_DEVICE] = "irq",      [HANDLER_VECTOR] = "irq",      [HANDLER_NMI] = "nmi",
	        [HANDLER_SOFTIRQ] = "softirq", [HANDLER_TASKLET] = "tasklet", [HANDLER_TIMER] = "timer",
	        [HANDLER_HRTIMER] = "hrtimer"};
	const struct device_interrupt_record *device = (const void *)entry->record;
	const struct interrupt_record *record = &device->interrupt;
	enum handler_kind kind = record->head.detail;
	bool is_numbered = kind == HANDLER_DEVICE || kind == HANDLER_VECTOR || kind == HANDLER_SOFTIRQ;
	struct interrupt_event event = {
	        .time_ns = session->now_ns,
	        .duration_ns = (int64_t)record->elapsed_ns,
	        .own_ns = (int64_t)record->own_ns,
	        .cpu = entry->cpu,
	        .thread = session_thread(session, record->head.tid),
	        .kind = session_word(session, kinds[kind]),
	        .number = is_numbered ? (int32_t)record->key : -1,
	        .stack = session_stack(session, entry, kind == HANDLER_DEVICE ? sizeof(*device) : sizeof(*record)),
	};
	name_function(session, record->function, &event);
	if (kind == HANDLER_DEVICE)
		event.name = name_string(session, device->name);
	else if (kind == HANDLER_VECTOR)
		name_fixed(session, vector_handler(event.number), &event);
	else if (kind == HANDLER_SOFTIRQ)
		name_fixed(session, softirq_handler(session->states[SOURCE_interrupts], event.number), &event);
	trace_writer_add(session->writer, EVENT_interrupt, &event);

	struct work *work = span_find(&session->spans, EVENT_interrupt, record->head.tid);
	if (work) {
		count_work(work, session->now_ns);
		work->event.own_ns -= MIN(event.own_ns, work->event.own_ns);
	}
}

static void on_work_start(struct session *session, const struct ring_entry *entry)
{
	const struct work_record *record = (const void *)entry->record;
	struct work *work =
	        span_begin(&session->spans, EVENT_interrupt, record->head.tid, sizeof(*work), session->now_ns);
	work->event.own_ns = 0;
	work->event.cpu = entry->cpu;
	work->event.thread = session_thread(session, record->head.tid);
	work->event.is_work = true;
	work->event.kind = session_word(session, "work");
	work->event.name = name_string(session, record->queue);
	name_function(session, record->function, &work->event);
	work->function = record->function;
	work->counted_ns = session->now_ns;
	work->switch_count = record->head.detail;
	work->is_running = true;
}

static void on_work_end(struct session *session, const struct ring_entry *entry)
{
	const struct work_record *record = (const void *)entry->record;
	struct work *work = span_find(&session->spans, EVENT_interrupt, record->head.tid);
	if (!work)
		return;
	// After a loss, this may be the end of a later item.
	int64_t lost_ns = MAX(session->lost_until_ns, (int64_t)probes_ring(session->probes, entry->cpu)->lost_last_ns);
	if (work->function != record->function || lost_ns - session->origin_ns >= work->event.time_ns) {
		span_drop(&session->spans, EVENT_interrupt, record->head.tid);
		return;
	}
	count_work(work, session->now_ns);
	if (!work->is_running || work->switch_count != record->head.detail)
		work->event.own_ns = UNKNOWN_I64;
	span_end(&session->spans, EVENT_interrupt, record->head.tid, session->now_ns, session->writer);
}

void interrupts_switch_worker(struct session *session, uint32_t prev_tid, uint32_t next_tid)
{
	struct work *leaving = span_find(&session->spans, EVENT_interrupt, prev_tid);
	struct work *arriving = span_find(&session->spans, EVENT_interrupt, next_tid);
	if (leaving) {
		count_work(leaving, session->now_ns);
		// If its arrival was not seen, the count falls behind for good.
		leaving->switch_count += EXCHANGE(leaving->is_running, false);
	}
	if (arriving) {
		arriving->counted_ns = session->now_ns;
		arriving->is_running = true;
	}
}

static void on_worker_switch(struct session *session, const struct ring_entry *entry)
{
	interrupts_switch_worker(session, entry->record->tid, entry->record->detail);
}

static void count_open_work(void *session, uint64_t key, void *work)
{
	(void)key;
	count_work(work, ((const struct session *)session)->now_ns);
}

// For those that the end of the trace cuts off.
static void count_all_work(struct session *session)
{
	spans_each(&session->spans, EVENT_interrupt, count_open_work, session);
}

const struct source interrupts_source = {
        .name = "interrupts",
        .about = "Hard and soft interrupts, tasklets, timers and work items, with their handlers and durations",
        .needs = SOURCE_BIT(context),
        .tracepoints = "irq_handler_entry softirq_entry",
        .lost_bit = LOST_INTERRUPTS,
        .handlers = {[RECORD_INTERRUPT] = on_interrupt,
                     [RECORD_WORK_START] = on_work_start,
                     [RECORD_WORK_END] = on_work_end,
                     [RECORD_WORKER_SWITCH] = on_worker_switch},
        .configure = configure,
        .poll = count_all_work,
        .review_spans = count_all_work,
        .free = free,
};
