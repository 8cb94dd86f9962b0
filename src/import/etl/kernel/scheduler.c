// Context switches, ready-thread events, DPCs and ISRs.
#include "base/units.h"
#include "import/etl/kernel/stacks.h"
#include "import/etl/kernel/tasks.h"
#include "import/wakeups.h"

// KTHREAD_STATE
enum {
	THREAD_READY = 1,
	THREAD_RUNNING,
	THREAD_STANDBY,
	THREAD_TERMINATED,
	THREAD_WAITING,
	THREAD_TRANSITION,
	THREAD_DEFERRED_READY,
	THREAD_GATE_WAIT,
	THREAD_AWAITS_SWAP_IN,
};

// KWAIT_REASON, in sets.
#define REASON(number) (1ULL << (number))
#define SUSPENDED (REASON(5) | REASON(12))
#define TERMINATED REASON(22)
#define EXECUTIVE REASON(0)
#define PAGING \
	(REASON(1) | REASON(2) | REASON(3) | REASON(8) | REASON(9) | REASON(10) | REASON(19) | REASON(23) | REASON(39))
#define KERNEL_LOCK (REASON(27) | REASON(28) | REASON(29) | REASON(34) | REASON(35))

enum {
	READIED_IN_DPC = 1,
	BATCH_THREADS = 16,
	MOST_NESTED = 1024,
};

enum {
	DPC,
	THREADED_DPC,
	TIMER_DPC,
	ISR
};

struct cpu {
	size_t last_compact; // the row of its latest switch from a batch, plus 1
	VEC(struct handled { int64_t start_ns, duration_ns; }) handled; // lately, and not within one another
	uint32_t thread;                                                // in the final pass
};

struct scheduler {
	VEC(struct cpu) cpus;
};

static struct cpu *cpu_of(struct scheduler *scheduler, unsigned number)
{
	vec_extend_to(&scheduler->cpus, number + 1);
	return &scheduler->cpus.items[number];
}

static enum thread_state state_of(unsigned state, unsigned reason, bool awaits_disk)
{
	static const uint8_t states[] = {
	        [THREAD_READY] = STATE_READY,        [THREAD_RUNNING] = STATE_READY,
	        [THREAD_STANDBY] = STATE_READY,      [THREAD_TERMINATED] = STATE_DEAD,
	        [THREAD_TRANSITION] = STATE_BLOCKED, [THREAD_DEFERRED_READY] = STATE_READY,
	        [THREAD_GATE_WAIT] = STATE_BLOCKED,  [THREAD_AWAITS_SWAP_IN] = STATE_BLOCKED,
	};
	if (state != THREAD_WAITING)
		return states[state];
	uint64_t bit = reason < 64 ? REASON(reason) : 0;
	if (bit & (PAGING | KERNEL_LOCK | (awaits_disk ? EXECUTIVE : 0)))
		return STATE_BLOCKED;
	return bit & SUSPENDED ? STATE_STOPPED : bit & TERMINATED ? STATE_DEAD : STATE_SLEEPING;
}

// Until the final pass, a switch has the stack of the thread that arrives, as Windows has it.
static bool read_switch(struct reading *reading)
{
	struct etl *etl = reading->etl;
	const struct etl_record *record = reading->record;
	struct {
		int32_t next, prev;
		uint8_t next_priority, prev_priority, unused[2], reason, mode, state, ideal_cpu;
	} payload;
	cursor_read(&reading->in, &payload, sizeof(payload));
	if (reading->in.failed || payload.next < 0 || payload.prev < 0 || payload.state > THREAD_AWAITS_SWAP_IN)
		return false;
	uint32_t prev = etl_find_thread(etl, -1, payload.prev), next = etl_find_thread(etl, -1, payload.next);
	etl_note_priority(etl, record->time_ns, prev, payload.prev_priority);
	etl_note_priority(etl, record->time_ns, next, payload.next_priority);
	BACKLOG_ADD(&etl->backlog, switch, .time_ns = record->time_ns, .cpu = record->cpu, .prev = prev, .next = next,
	            .state = state_of(payload.state, payload.reason, etl_task(etl, prev)->disk_requests),
	            .stack = next > THREAD_IDLE ? etl_stack_of(etl, record->time_ns, record->cpu, next, 0) : 0);
	return true;
}

struct batch {
	int64_t ticks;
	int32_t tids[BATCH_THREADS];
	uint8_t priorities[BATCH_THREADS];
};

// A packet tells only of the thread that leaves.
struct packet {
	int32_t tid;
	unsigned state, reason, priority;
};

// A packet has one number for both: a wait's reason, or else the count of reasons plus the state.
static unsigned count_reasons(uint32_t build)
{
	return build < 9200 ? 37 : build < 16299 ? 39 : build < 20348 ? 40 : build < 26100 ? 42 : 43;
}

// Moves the batch's time on. Fails the cursor if the packet is implausible.
static struct packet take_packet(struct cursor *in, struct batch *batch, const struct etl_record *record)
{
	enum {
		IDLE_SHORT,
		IDLE,
		LITE,
		FULL
	};
	unsigned type = *in->at & 3, reasons = count_reasons(record->file->build);
	uint32_t word = (type == IDLE_SHORT ? cursor_u16(in) : cursor_u32(in)) >> 2;
	if (__builtin_add_overflow(batch->ticks, type == LITE ? word >> 13 : word, &batch->ticks) ||
	    batch->ticks > record->ticks)
		cursor_fail(in);
	if (type <= IDLE)
		return (struct packet){.state = THREAD_RUNNING};
	word = type == FULL ? cursor_u32(in) : word;
	unsigned index = word & 15, code = word >> (type == FULL ? 4 : 7) & 63;
	struct packet packet = {batch->tids[index], code < reasons ? THREAD_WAITING : code - reasons, code,
	                        type == FULL ? word >> 10 & 31 : batch->priorities[index] + (word >> 4 & 7)};
	if (packet.tid < 0 || packet.tid % 4 || packet.state > THREAD_AWAITS_SWAP_IN)
		cursor_fail(in);
	return packet;
}

static bool is_plausible_batch(struct cursor in, struct batch batch, const struct etl_record *record)
{
	int64_t age_ns = record->time_ns - etl_time_ns(record->file, batch.ticks);
	while (in.left)
		take_packet(&in, &batch, record);
	return !in.failed && age_ns >= 0 && age_ns < LONGEST_WAIT_NS;
}

static bool read_batch(struct reading *reading)
{
	struct etl *etl = reading->etl;
	const struct etl_record *record = reading->record;
	struct batch batch;
	cursor_read(&reading->in, &batch, sizeof(batch));
	if (!is_plausible_batch(reading->in, batch, record))
		return false;
	struct cpu *cpu = cpu_of(reading->state, record->cpu);
	while (reading->in.left) {
		struct packet packet = take_packet(&reading->in, &batch, record);
		int64_t time_ns = etl_time_ns(record->file, batch.ticks);
		uint32_t prev = etl_find_thread_at(etl, packet.tid, time_ns);
		if (cpu->last_compact) {
			struct switch_event *before = &BACKLOG_ROWS(&etl->backlog, switch)[cpu->last_compact - 1];
			before->next = prev;
			etl_note_priority(etl, before->time_ns, prev, packet.priority);
		}
		BACKLOG_ADD(&etl->backlog, switch, .time_ns = time_ns, .cpu = record->cpu, .prev = prev,
		            .state = state_of(packet.state, packet.reason, false));
		cpu->last_compact = BACKLOG_COUNT(&etl->backlog, switch);
	}
	return true;
}

static bool read_ready(struct reading *reading)
{
	struct etl *etl = reading->etl;
	const struct etl_record *record = reading->record;
	int32_t tid = take_id(reading);
	uint8_t flags = cursor_u32(&reading->in) >> 16;
	if (reading->in.failed || tid < 0)
		return false;
	BACKLOG_ADD(&etl->backlog, wakeup, .time_ns = record->time_ns, .cpu = record->cpu,
	            .wakee = etl_find_thread(etl, -1, tid), .thread = etl_thread(etl, record),
	            .context = flags & READIED_IN_DPC ? CONTEXT_SOFTIRQ : CONTEXT_THREAD,
	            .stack = etl_stack(etl, record));
	return true;
}

// Handlers are written as they end, so those within one come before it.
static int64_t take_nested_ns(struct cpu *cpu, struct handled handler)
{
	int64_t nested_ns = 0;
	while (cpu->handled.count && cpu->handled.items[cpu->handled.count - 1].start_ns >= handler.start_ns)
		nested_ns += cpu->handled.items[--cpu->handled.count].duration_ns;
	if (cpu->handled.count == 2UL * MOST_NESTED) {
		memcpy(cpu->handled.items, cpu->handled.items + MOST_NESTED, MOST_NESTED * sizeof(handler));
		cpu->handled.count = MOST_NESTED;
	}
	vec_push(&cpu->handled, handler);
	return MIN(nested_ns, handler.duration_ns);
}

static bool read_interrupt(struct reading *reading)
{
	static const struct {
		const char *kind, *name;
	} words[] = {[DPC] = {"softirq", "DPC"},
	             [THREADED_DPC] = {"softirq", "threaded DPC"},
	             [TIMER_DPC] = {"timer", "timer DPC"},
	             [ISR] = {"irq", "ISR"}};
	struct etl *etl = reading->etl;
	const struct etl_record *record = reading->record;
	int64_t duration_ns = take_duration(reading, 600 * NS_PER_S);
	uint64_t routine = take_pointer(reading);
	int32_t vector = reading->variant == ISR ? (uint16_t)(cursor_u32(&reading->in) >> 8) : -1;
	if (reading->in.failed || duration_ns < 0)
		return false;
	int64_t nested_ns = take_nested_ns(cpu_of(reading->state, record->cpu),
	                                   (struct handled){record->time_ns - duration_ns, duration_ns});
	BACKLOG_ADD(&etl->backlog, interrupt, .time_ns = record->time_ns, .duration_ns = duration_ns,
	            .is_work = reading->variant == THREADED_DPC, .cpu = record->cpu, .thread = etl_thread(etl, record),
	            .own_ns = duration_ns - nested_ns, .kind = etl_word(etl, words[reading->variant].kind),
	            .name = etl_word(etl, words[reading->variant].name), .number = vector,
	            .handler = etl_stack_of_routine(etl, record->time_ns, routine));
	return true;
}

// Where a thread arrives is where it had stopped.
static void move_stacks_back(struct etl *etl)
{
	SCOPED(mem) struct switch_event **last_out = mem_zarray(etl->cast.threads.count + 2, sizeof(*last_out));
	BACKLOG_FOR(row, &etl->backlog, switch) {
		uint32_t stack = EXCHANGE(row->stack, 0);
		last_out[row->prev] = row;
		if (row->next <= THREAD_IDLE)
			continue;
		stack = stack ? stack : etl_stack_of_past(etl, row->time_ns, row->cpu, row->next);
		if (last_out[row->next])
			MOVE(last_out[row->next])->stack = stack;
	}
}

struct occupants {
	struct scheduler *scheduler;
	const struct switch_event *next, *end;
};

// Before a CPU's first switch, it has the thread that then leaves.
static struct occupants occupants_of(struct etl *etl, struct scheduler *scheduler)
{
	const struct switch_event *rows = BACKLOG_ROWS(&etl->backlog, switch);
	size_t count = BACKLOG_COUNT(&etl->backlog, switch);
	for (size_t i = count; i--;)
		cpu_of(scheduler, rows[i].cpu)->thread = rows[i].prev;
	return (struct occupants){scheduler, rows, rows + count};
}

static void fill_thread(struct occupants *occupants, int64_t time_ns, unsigned cpu, uint32_t *thread)
{
	for (; !*thread && occupants->next < occupants->end && occupants->next->time_ns < time_ns; occupants->next++)
		occupants->scheduler->cpus.items[occupants->next->cpu].thread = occupants->next->next;
	if (!*thread)
		*thread = cpu_of(occupants->scheduler, cpu)->thread;
}

// The shortest header has no thread.
static void finish(struct etl *etl, void *state)
{
	BACKLOG_FOR(row, &etl->backlog, wakeup)
		row->thread = row->thread ? row->thread : etl_stack_thread(etl, row->stack);
	if (!BACKLOG_COUNT(&etl->backlog, switch))
		return;
	backlog_sort(&etl->backlog, EVENT_switch);
	move_stacks_back(etl);
	struct occupants occupants = occupants_of(etl, state);
	BACKLOG_FOR(row, &etl->backlog, wakeup)
		fill_thread(&occupants, row->time_ns, row->cpu, &row->thread);
	if (!BACKLOG_COUNT(&etl->backlog, wakeup))
		wakeups_supply(etl->import, &etl->backlog);
	occupants = occupants_of(etl, state);
	BACKLOG_FOR(row, &etl->backlog, interrupt)
		fill_thread(&occupants, row->time_ns, row->cpu, &row->thread);
	occupants = occupants_of(etl, state);
	BACKLOG_FOR(row, &etl->backlog, fault)
		fill_thread(&occupants, row->time_ns, row->cpu, &row->thread);
}

static void cleanup(void *state)
{
	struct scheduler *scheduler = state;
	VEC_FOR(cpu, &scheduler->cpus)
		vec_free(&cpu->handled);
	vec_free(&scheduler->cpus);
}

static const struct etl_handler handlers[] = {
        {GROUP_THREAD, 36, 2, "Thread/CSwitch", read_switch},
        {GROUP_THREAD, 37, 0, "Thread/CompCS", read_batch},
        {GROUP_THREAD, 50, 2, "Dispatcher/ReadyThread", read_ready},
        {GROUP_PERFINFO, 66, 2, "PerfInfo/ThreadedDPC", read_interrupt, THREADED_DPC},
        {GROUP_PERFINFO, 68, 2, "PerfInfo/DPC", read_interrupt, DPC},
        {GROUP_PERFINFO, 69, 2, "PerfInfo/TimerDPC", read_interrupt, TIMER_DPC},
        {GROUP_PERFINFO, 50, 2, "PerfInfo/ISR", read_interrupt, ISR},
        {GROUP_PERFINFO, 67, 2, "PerfInfo/ISR", read_interrupt, ISR},
};

const struct etl_subject etl_scheduler_subject = {handlers, COUNT_OF(handlers), sizeof(struct scheduler), finish,
                                                  cleanup};
