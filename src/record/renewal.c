#include "record/renewal.h"

#include <malloc.h>

#include "base/units.h"
#include "record/session.h"
#include "record/stacks/spaces.h"
#include "trace/start_time.h"

// How long an exiting thread that has not made its last switch is expected back.
#define LONGEST_EXIT_NS (30 * NS_PER_S)
// How long after its exit a thread counts as gone, if switches are not recorded.
#define USUAL_EXIT_NS (200 * NS_PER_MS)

static void note_fact(struct ledger *ledger, const struct fact_event *event)
{
	VEC_FOR(fact, &ledger->facts) {
		if (fact->name == event->name) {
			*fact = *event;
			return;
		}
	}
	vec_push(&ledger->facts, *event);
}

static void show_event(void *context, enum event_id id, const void *event)
{
	struct session *session = context;
	struct ledger *ledger = &session->ledger;
	if (ledger->is_kept && id == EVENT_fact)
		note_fact(ledger, event);
	else if (ledger->is_kept)
		roster_note(&ledger->roster, id, event);
	if (session->hooks.types[id])
		session->hooks.on_event(session->hooks.context, session, id, event);
}

void renewal_tap(struct session *session)
{
	struct trace_tap tap = {.visit = show_event, .context = session};
	for (enum event_id id = 0; id < EVENT_COUNT; id++)
		tap.types[id] =
		        session->hooks.types[id] || (session->ledger.is_kept && (roster_wants(id) || id == EVENT_fact));
	trace_writer_tap(session->writer, &tap);
}

uint64_t renewal_memory_bytes(const struct session *session)
{
	enum {
		STACK_BYTES = 40,
		FRAME_BYTES = 60,
		THREAD_BYTES = 160, // with its share of a process
		BINARY_BYTES = 1024
	};
	const struct stack_tree *tree = &session->tree;
	return trace_writer_string_bytes(session->writer) + tree->first_callees.count * STACK_BYTES +
	       (uint64_t)(tree->frame_count - session->forgotten_frames) * FRAME_BYTES +
	       (uint64_t)(session->tasks.thread_count - session->forgotten_threads) * THREAD_BYTES +
	       session->binaries.closed.count * BINARY_BYTES;
}

void renewal_close_files(struct session *session)
{
	struct binaries *binaries = &session->binaries;
	binaries_begin_census(binaries, session->now_ns);
	VEC_FOR(process, &session->tasks.processes) {
		VEC_FOR(mapping, &(*process)->space.mappings)
			mapping->binary->mapped_ns = session->now_ns;
		if ((*process)->jit)
			(*process)->jit->mapped_ns = session->now_ns;
		binaries_keep_root(binaries, (*process)->mapper.root_fd);
	}
	if (binaries_close_unused(binaries)) {
		user_stacks_forget_tables(session->user_stacks);
		malloc_trim(0);
	}
}

static void forget_caches(struct session *session)
{
	kernel_stacks_forget(session->kernel_stacks);
	user_stacks_forget(session->user_stacks);
	idmap_cleanup(&session->words);
	idmap_cleanup(&session->tasks.cgroups.strings);
}

static void tell_sources(struct session *session)
{
	VEC_FOR(active, &session->active)
		if (active->source->forget)
			active->source->forget(session);
}

static bool has_process(void *context, struct thread *thread)
{
	(void)context;
	return thread->process;
}

void renewal_forget(struct session *session)
{
	forget_caches(session);
	trace_writer_forget_strings(session->writer);
	stack_tree_forget_stacks(&session->tree);
	VEC_FOR(binary, &session->binaries.all)
		if ((*binary)->kind == CODE_JIT)
			frame_set_cleanup(&(*binary)->frames);
	tasks_filter_threads(&session->tasks, has_process, NULL);
	session->forgotten_frames = session->tree.frame_count;
	session->forgotten_threads = session->tasks.thread_count;
	tell_sources(session);
	malloc_trim(0);
}

// The segment that has ended. Each carry_ function gives the new id for one of its ids, defined on first use.
struct past {
	struct session *session;
	const struct trace_writer *writer;
	struct stack_tree tree;
	struct ledger ledger;
	enum event_id span_type;
};

static uint32_t carry_string(struct past *past, uint32_t id)
{
	return trace_writer_string(past->session->writer, trace_writer_text(past->writer, id));
}

static uint32_t carry_stack(struct past *past, uint32_t id)
{
	return stack_tree_copy(&past->session->tree, &past->tree, id);
}

static uint32_t carry_process(struct past *past, uint32_t id)
{
	struct session *session = past->session;
	struct roster_process *process = roster_process(&past->ledger.roster, id);
	if (!process || process->new_id)
		return process ? process->new_id : 0;
	struct process_event event = process->event;
	const struct roster_process *creator = roster_process(&past->ledger.roster, event.creator);
	event.time_ns = session->now_ns;
	event.id = process->new_id = ++session->tasks.process_count;
	event.origin = ORIGIN_EXISTING;
	event.creator = creator ? creator->new_id : 0;
	event.name = carry_string(past, event.name);
	event.command_line = carry_string(past, event.command_line);
	event.cgroup = carry_string(past, event.cgroup);
	trace_writer_add(session->writer, EVENT_process, &event);
	if (process->end.process)
		TRACE_ADD(session->writer, process_end, session->now_ns, event.id, process->end.exit_code,
		          process->end.signal);
	return event.id;
}

static uint32_t carry_thread(struct past *past, uint32_t id)
{
	struct session *session = past->session;
	struct roster_thread *thread = roster_thread(&past->ledger.roster, id);
	if (!thread || thread->new_id)
		return thread ? thread->new_id : id == THREAD_IDLE;
	struct thread_event event = thread->event;
	event.time_ns = session->now_ns;
	event.process = carry_process(past, event.process);
	event.id = thread->new_id = ++session->tasks.thread_count;
	event.origin = ORIGIN_EXISTING;
	event.name = carry_string(past, event.name);
	trace_writer_add(session->writer, EVENT_thread, &event);
	if (thread->ended)
		TRACE_ADD(session->writer, thread_end, session->now_ns, event.id);
	struct thread_state_event state = roster_state(&past->ledger.roster, thread);
	// One that has called exec makes no last switch.
	if (thread->ended && state.state != STATE_RUNNING && (!thread->has_switched || !state.state))
		state.state = STATE_DEAD;
	if (state.state && session->records_switches)
		TRACE_ADD(session->writer, thread_state, session->now_ns, state.cpu, event.id, state.state,
		          carry_stack(past, state.stack));
	return event.id;
}

static bool carry_if_alive(void *context, struct thread *thread)
{
	struct past *past = context;
	const struct roster_thread *known = roster_thread(&past->ledger.roster, thread->id);
	bool is_exiting = known && known->ended && known->has_switched && known->state != STATE_DEAD &&
	                  past->session->now_ns - known->state_ns < LONGEST_EXIT_NS;
	if (!thread->process && !is_exiting)
		return false;
	thread->id = carry_thread(past, thread->id);
	return true;
}

static int compare_processes(const void *left, const void *right)
{
	return COMPARE((*(struct process *const *)left)->id, (*(struct process *const *)right)->id);
}

// Under churn, most of what exists has only just ended, and would take more room than what is alive.
static void retire_the_dead(struct past *past)
{
	struct session *session = past->session;
	VEC_FOR(retiring, &session->tasks.retiring) {
		const struct roster_thread *thread = roster_thread(&past->ledger.roster, retiring->id);
		if (thread && thread->ended &&
		    (session->records_switches ? thread->state == STATE_DEAD
		                               : session->now_ns - retiring->time_ns > USUAL_EXIT_NS))
			retiring->time_ns = INT64_MIN;
	}
	tasks_retire(session);
}

static void carry_tasks(struct past *past)
{
	struct session *session = past->session;
	struct tasks *tasks = &session->tasks;
	tasks->process_count = 0;
	tasks->thread_count = THREAD_IDLE;
	vec_sort(&tasks->processes, compare_processes); // creators first
	VEC_FOR(each, &tasks->processes) {
		struct process *process = *each;
		process->index = each - tasks->processes.items;
		process->id = carry_process(past, process->id);
		process->name = carry_string(past, process->name);
		process->command_line = carry_string(past, process->command_line);
		if (process->id && !process->ended && !process->in_exec)
			spaces_describe(session, process);
	}
	tasks_filter_threads(tasks, carry_if_alive, past);
	VEC_FOR(retiring, &tasks->retiring)
		retiring->id = carry_thread(past, retiring->id);
	for (unsigned cpu = 0; cpu < session->probes->cpu_count; cpu++)
		session->cpus[cpu].thread = carry_thread(past, session->cpus[cpu].thread);
}

uint32_t renewal_carry(struct session *session, enum field_kind kind, uint32_t id)
{
	struct past *past = session->ledger.past;
	return !past                  ? id
	       : kind == KIND_STRING  ? carry_string(past, id)
	       : kind == KIND_STACK   ? carry_stack(past, id)
	       : kind == KIND_PROCESS ? carry_process(past, id)
	                              : carry_thread(past, id);
}

static void carry_span(void *context, uint64_t key, void *span)
{
	(void)key;
	struct past *past = context;
	const struct event_type *type = &event_types[past->span_type];
	for (const struct event_field *field = type->fields; field < type->fields + type->field_count; field++) {
		enum field_kind kind = field->kind;
		if (kind == KIND_STRING || kind == KIND_STACK || kind == KIND_PROCESS || kind == KIND_THREAD) {
			uint32_t *id = (uint32_t *)((char *)span + field->offset);
			*id = renewal_carry(past->session, kind, *id);
		}
	}
}

static void carry_facts(struct past *past)
{
	VEC_FOR(fact, &past->ledger.facts) {
		const char *name = trace_writer_text(past->writer, fact->name);
		if (strcmp(name, FACT_START_TIME) != 0 && strcmp(name, FACT_START_SINCE_BOOT) != 0)
			trace_writer_fact(past->session->writer, name, trace_writer_text(past->writer, fact->value));
	}
	session_add_start_time(past->session);
}

void renewal_restart(struct session *session, struct trace_writer *writer)
{
	struct past past = {session, session->writer, session->tree, session->ledger};
	trace_writer_tap(session->writer, &(struct trace_tap){0});
	session->writer = writer;
	session->tree = (struct stack_tree){.writer = writer, .can_be_copied = true};
	session->ledger = (struct ledger){.is_kept = true, .past = &past};
	session->segment_ns = session->now_ns;
	renewal_tap(session);
	forget_caches(session);
	kernel_stacks_reset(session->kernel_stacks);
	binaries_reset(&session->binaries);
	if (session->hooks.on_forget)
		session->hooks.on_forget(session->hooks.context, session);

	carry_facts(&past);
	retire_the_dead(&past);
	carry_tasks(&past);
	for (past.span_type = 0; past.span_type < EVENT_COUNT; past.span_type++)
		spans_each(&session->spans, past.span_type, carry_span, &past);
	tell_sources(session);
	kernel_stacks_name_new(session->kernel_stacks);
	binaries_drop_closed(&session->binaries);
	stack_tree_cleanup(&past.tree);
	ledger_cleanup(&past.ledger);
	session->ledger.past = NULL;
	malloc_trim(0);
	// A merge tells what was said again from what is new by its time.
	session->now_ns++;
}

void ledger_cleanup(struct ledger *ledger)
{
	roster_cleanup(&ledger->roster);
	vec_free(&ledger->facts);
}
