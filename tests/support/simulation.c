#include "support/simulation.h"

#include <stdio.h>

#include "query/rows.h"
#include "support/simulated_work.h"
#include "support/trace_text.h"
#include "support/unit.h"
#include "trace/start_time.h"

enum {
	THREADS_PER_PROCESS = 4,
	STACK_COUNT = 64,
	LONGEST_STEP_NS = 4000
};

// A place for one thread after another.
struct seat {
	uint32_t id; // 0 if it is empty
	enum thread_state state;
	int64_t since_ns;
	uint32_t early_waker; // the thread that has woken it on its way to sleep, or 0
	bool exiting;
	uint32_t process;
	bool leads; // it is the first thread of its process
};

struct simulation {
	const struct simulation_options *options;
	struct trace_writer *writer;
	struct books *books;
	uint64_t random, event_count, lost_count;
	int64_t now_ns;
	uint32_t process_count;
	struct seat *seats;
	struct seat **running; // by CPU; NULL if it is idle
	struct simulated_work work;
};

static uint32_t draw(struct simulation *sim, uint32_t bound)
{
	return random_next(&sim->random) % bound;
}

static void change_state(struct simulation *sim, struct seat *seat, enum thread_state state)
{
	struct range range = sim->options->range;
	int64_t to_ns = range.to_ns ? MIN(sim->now_ns, range.to_ns) : sim->now_ns;
	int64_t spent_ns = MAX(to_ns - MAX(seat->since_ns, range.from_ns), 0);
	struct thread_books *books = &sim->books->items[seat->id];
	*(seat->state == STATE_RUNNING ? &books->run_ns
	  : seat->state == STATE_READY ? &books->ready_ns
	                               : &books->wait_ns) += spent_ns;
	seat->state = state;
	seat->since_ns = sim->now_ns;
}

static bool keeps_event(struct simulation *sim, uint16_t cpu)
{
	bool lost = !cpu && sim->now_ns > sim->options->lost.from_ns && sim->now_ns < sim->options->lost.to_ns;
	sim->event_count++;
	sim->lost_count += lost;
	return !lost;
}

static uint32_t numbered(struct simulation *sim, const char *prefix, uint32_t number)
{
	char name[32];
	snprintf(name, sizeof(name), "%s%u", prefix, number);
	return trace_writer_string(sim->writer, name);
}

// The parent is any earlier process.
static void start_working_process(struct simulation *sim, uint32_t pid, enum origin origin)
{
	uint32_t parent = draw(sim, sim->process_count), name = numbered(sim, "program", sim->process_count % 1000);
	TRACE_ADD(sim->writer, process, sim->now_ns, sim->process_count,
	          origin == ORIGIN_EXISTING ? origin : ORIGIN_FORK, (int32_t)pid, 1, parent, name,
	          numbered(sim, "program --job ", sim->process_count), .session_id = -1);
	simulated_work_start(&sim->work, sim->now_ns, sim->process_count);
}

static void seat_thread(struct simulation *sim, struct seat *seat, enum origin origin, enum thread_state state)
{
	uint32_t id = sim->books->count;
	vec_extend_to(sim->books, id + 1);
	bool leads = origin == ORIGIN_EXEC || id % THREADS_PER_PROCESS == 2;
	sim->process_count += leads;
	if (leads && sim->options->fills_all_tables)
		start_working_process(sim, id, origin);
	else if (leads)
		TRACE_ADD(sim->writer, process, sim->now_ns, sim->process_count, origin, (int32_t)id, 1, 0,
		          numbered(sim, "program", sim->process_count), .session_id = -1);
	TRACE_ADD(sim->writer, thread, sim->now_ns, id, origin, sim->process_count, (int32_t)id,
	          numbered(sim, "worker", id));
	*seat = (struct seat){id, state, sim->now_ns, .process = sim->process_count, .leads = leads};
}

static uint32_t count_stacks(const struct simulation *sim)
{
	return sim->options->stack_count ? sim->options->stack_count : STACK_COUNT;
}

static uint32_t draw_stack(struct simulation *sim)
{
	return STACK_INCOMPLETE + 1 + draw(sim, count_stacks(sim));
}

// Returns the waker if it is a thread, and otherwise the idle thread.
static uint32_t write_wakeup(struct simulation *sim, uint16_t cpu, const struct seat *wakee)
{
	uint32_t current = sim->running[cpu] ? sim->running[cpu]->id : THREAD_IDLE;
	enum waker_context context =
	        current != THREAD_IDLE && draw(sim, 4) ? CONTEXT_THREAD : CONTEXT_IRQ + draw(sim, 3);
	uint32_t stack = draw_stack(sim);
	if (keeps_event(sim, cpu))
		TRACE_ADD(sim->writer, wakeup, sim->now_ns, cpu, wakee->id, current, context, stack);
	return context == CONTEXT_THREAD ? current : THREAD_IDLE;
}

static void credit_waker(struct simulation *sim, const struct seat *wakee, uint32_t waker)
{
	sim->books->items[wakee->id].woken_by_threads += waker > THREAD_IDLE ? waker : 0;
}

static void wake(struct simulation *sim, uint16_t cpu, struct seat *seat)
{
	credit_waker(sim, seat, write_wakeup(sim, cpu, seat));
	change_state(sim, seat, STATE_READY);
}

static void switch_to(struct simulation *sim, uint16_t cpu, struct seat *next, enum thread_state state)
{
	struct seat *prev = EXCHANGE(sim->running[cpu], next);
	state = !prev ? STATE_READY : prev->exiting && state != STATE_READY ? STATE_DEAD : state;
	uint32_t stack = prev ? draw_stack(sim) : 0;
	if (keeps_event(sim, cpu))
		TRACE_ADD(sim->writer, switch, sim->now_ns, cpu, prev ? prev->id : THREAD_IDLE,
		          next ? next->id : THREAD_IDLE, state, stack);
	if (prev)
		change_state(sim, prev, state);
	if (state == STATE_DEAD)
		prev->id = 0;
	if (next) {
		credit_waker(sim, next, EXCHANGE(next->early_waker, 0));
		change_state(sim, next, STATE_RUNNING);
	}
}

// The wake-up comes just before the switch-out that it ends. The thread soon returns, before the trace can end.
static void race_to_sleep(struct simulation *sim, uint16_t cpu)
{
	struct seat *seat = sim->running[cpu];
	seat->early_waker = write_wakeup(sim, draw(sim, sim->options->cpu_count), seat);
	sim->now_ns++;
	switch_to(sim, cpu, NULL, STATE_SLEEPING);
	seat->state = STATE_READY;
	sim->now_ns += 1 + draw(sim, LONGEST_STEP_NS);
	switch_to(sim, cpu, seat, STATE_READY);
}

static void change_threads(struct simulation *sim, uint16_t cpu, struct seat *other)
{
	struct seat *current = sim->running[cpu];
	if (!other->id) {
		seat_thread(sim, other, ORIGIN_FORK, STATE_NEW);
		sim->now_ns += 1 + draw(sim, LONGEST_STEP_NS);
		wake(sim, cpu, other);
		return;
	}
	TRACE_ADD(sim->writer, thread_end, sim->now_ns, current->id);
	if (current->leads && sim->options->fills_all_tables)
		TRACE_ADD(sim->writer, process_end, sim->now_ns, current->process, 0, -1);
	current->exiting = draw(sim, 8) == 0;
	if (!current->exiting) {
		change_state(sim, current, STATE_DEAD);
		seat_thread(sim, current, ORIGIN_EXEC, STATE_RUNNING);
		TRACE_ADD(sim->writer, thread_state, sim->now_ns, cpu, current->id, STATE_RUNNING);
	}
}

static void take_sample(struct simulation *sim, uint16_t cpu)
{
	const struct simulation_options *options = sim->options;
	uint32_t weight_ns = LONGEST_STEP_NS / 2 * options->sample_one_in * options->cpu_count, stack = draw_stack(sim);
	TRACE_ADD(sim->writer, sample, sim->now_ns, cpu, sim->running[cpu]->id, weight_ns, stack);
	sim->event_count++;
}

static void work(struct simulation *sim, uint16_t cpu)
{
	const struct seat *seat = sim->running[cpu];
	simulated_work_step(&sim->work, &(struct worker){sim->now_ns, seat->since_ns, cpu, seat->id, seat->process,
	                                                 draw_stack(sim)});
	sim->event_count++;
}

static void step(struct simulation *sim)
{
	const struct simulation_options *options = sim->options;
	sim->now_ns += 1 + draw(sim, LONGEST_STEP_NS);
	uint16_t cpu = draw(sim, options->cpu_count);
	struct seat *seat = &sim->seats[draw(sim, options->thread_count)], *current = sim->running[cpu];
	bool steady = current && !current->exiting;
	if (current && options->sample_one_in && !draw(sim, options->sample_one_in))
		take_sample(sim, cpu);
	else if (steady && options->change_one_in && !draw(sim, options->change_one_in))
		change_threads(sim, cpu, seat);
	else if (steady && options->fills_all_tables && draw(sim, 2))
		work(sim, cpu);
	else if (steady && !draw(sim, 64))
		race_to_sleep(sim, cpu);
	else if (current && !draw(sim, 16))
		switch_to(sim, cpu, NULL, STATE_SLEEPING);
	else if (seat->id && seat->state == STATE_READY)
		switch_to(sim, cpu, seat, draw(sim, 8) ? STATE_SLEEPING + draw(sim, 2) : STATE_READY);
	else if (seat->id && seat->state == STATE_RUNNING)
		write_wakeup(sim, cpu, seat);
	else if (seat->id)
		wake(sim, cpu, seat);
}

// A binary tree of calls.
static void define_stacks(struct simulation *sim)
{
	TRACE_ADD(sim->writer, binary, 1, CODE_ELF, trace_writer_string(sim->writer, "app"));
	TRACE_ADD(sim->writer, naming, 1, DETAIL_SYMBOLS);
	for (uint32_t i = 1; i <= count_stacks(sim); i++) {
		TRACE_ADD(sim->writer, frame, i, 1, 0x1000ULL * i);
		TRACE_ADD(sim->writer, symbol, i, 0, numbered(sim, "function", i % (count_stacks(sim) / 64 + 22)));
		TRACE_ADD(sim->writer, stack, STACK_INCOMPLETE + i, i > 1 ? STACK_INCOMPLETE + i / 2 : 0, i);
	}
}

static void start_threads(struct simulation *sim)
{
	vec_extend_to(sim->books, THREAD_IDLE + 1);
	for (unsigned i = 0; i < sim->options->thread_count; i++) {
		bool runs = i < sim->options->cpu_count;
		struct seat *seat = &sim->seats[i];
		seat_thread(sim, seat, ORIGIN_EXISTING, runs ? STATE_RUNNING : STATE_READY + draw(sim, 3));
		if (runs)
			sim->running[i] = seat;
		TRACE_ADD(sim->writer, thread_state, 0, runs ? i : 0, seat->id, seat->state,
		          runs ? 0 : draw_stack(sim));
	}
}

bool simulation_write(const struct simulation_options *options, int fd, struct books *books_out, struct error *err)
{
	SCOPED(trace_writer) struct trace_writer *writer = NULL;
	if (!trace_writer_create(fd, &writer, err))
		return false;
	SCOPED(mem) struct seat *seats = mem_zarray(options->thread_count, sizeof(*seats));
	SCOPED(mem) struct seat **running = mem_zarray(options->cpu_count, sizeof(*running));
	struct simulation sim = {options, writer, books_out, options->seed, .seats = seats, .running = running};
	sim.work = (struct simulated_work){writer, &sim.random};
	if (options->fills_all_tables)
		start_time_write(writer, 0, -1);
	define_stacks(&sim);
	start_threads(&sim);
	// The limit on time ends a simulation whose threads have all exited.
	while (sim.event_count < options->event_count &&
	       sim.now_ns < (int64_t)options->event_count * 16 * LONGEST_STEP_NS)
		step(&sim);
	simulated_work_cleanup(&sim.work);

	sim.now_ns += LONGEST_STEP_NS;
	for (unsigned i = 0; i < options->thread_count; i++)
		if (seats[i].id)
			change_state(&sim, &seats[i], STATE_DEAD);
	if (sim.lost_count)
		TRACE_ADD(writer, lost, options->lost.from_ns, options->lost.to_ns - options->lost.from_ns, 0,
		          sim.lost_count, LOST_SWITCHES);
	TRACE_ADD(writer, checkpoint, sim.now_ns);
	return trace_writer_finish(writer, err);
}

struct model *simulation_open(const struct simulation_options *options)
{
	int fd = memory_file("", 0);
	SCOPED(vec) struct books books = {0};
	struct error err;
	if (!simulation_write(options, fd, &books, &err))
		abort();
	struct model *model = model_from_file(fd, (struct range){0});
	for (size_t i = 0; i < table_decl_count; i++)
		if (!rows_index(model, table_decls[i], &err))
			abort();
	return model;
}
