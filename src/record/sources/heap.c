// Allocations: from the shim that a command preloads (sdk/heap), and from uprobes wherever that cannot be.
#include "record/probe/records/heap.h"
#include "base/heap_records.h"
#include "base/stack_records.h"
#include "record/programs/heap_shim.h"
#include "record/programs/program_stacks.h"
#include "record/uprobes/heap_plan.h"
#include "record/uprobes/targets.h"

struct heap {
	uint32_t words[HEAP_OP_COUNT]; // in the trace, or 0
	bool wants_stacks;
	struct idmap heard;   // by pid, the last run whose shim has been heard, or missed
	struct idmap shimmed; // the pids whose malloc goes through the shim
	struct targets targets;
	bool has_probes;
};

struct program {
	struct program_stacks stacks;
	uint32_t pid;
};

static inline void add_change(struct session *session, uint32_t thread, enum heap_op op, struct heap_block block,
                              uint32_t stack)
{
#define LIST_WORD(name, word) word,
	static const char *const words[] = {HEAP_OPS(LIST_WORD)};
	struct heap *heap = session->states[SOURCE_heap];
	if (!heap->words[op])
		heap->words[op] = trace_writer_string(session->writer, words[op]);
	*(struct heap_change_event *)trace_writer_begin_row(session->writer, EVENT_heap_change) =
	        (struct heap_change_event){session->now_ns, thread, op >= HEAP_FREE, heap->words[op], block.address,
	                                   block.size,      stack};
	trace_writer_end_row(session->writer, EVENT_heap_change);
}

// Unlike its id, this lasts.
static uint32_t name_of_run(const struct process *process)
{
	const struct mapping *shim = heap_shim_mapping(process);
	return shim ? (uint32_t)shim->since_ns << 1 | 1 : 1;
}

static struct program *add_program(struct heap *heap, struct transport_program *channel)
{
	struct program *program = channel->state = mem_zalloc(sizeof(*program));
	program->pid = channel->process->mapper.pid;
	*idmap_slot(&heap->shimmed, program->pid) = true;
	*idmap_slot(&heap->heard, program->pid) = name_of_run(channel->process);
	return program;
}

static bool on_shim_record(struct session *session, const struct transport_record *record)
{
	struct heap *heap = session->states[SOURCE_heap];
	struct program *program = record->program->state ? record->program->state : add_program(heap, record->program);
	if (record->type == STACK_RECORD)
		return program_stacks_define(&program->stacks, record);
	if (record->type >= HEAP_OP_COUNT)
		return record->type == HEAP_HELLO;

	struct cursor rest = record->payload;
	struct heap_block block = {cursor_u64(&rest)};
	block.size = record->type < HEAP_FREE ? cursor_u64(&rest) : 0;
	if (rest.failed || !record->thread || block.size >> 56)
		return false;
	bool has_stack = heap->wants_stacks && record->type < HEAP_KEPT;
	add_change(session, record->thread, record->type, block,
	           has_stack ? program_stacks_get(&program->stacks, session, record, record->id) : 0);
	return true;
}

static void on_shim_loss(struct session *session, struct transport_program *program, int64_t from_ns, int64_t to_ns)
{
	int64_t now_ns = session->now_ns;
	TRACE_ADD(session->writer, heap_gap, .time_ns = now_ns, .process = program->process->id,
	          .before_ns = MAX(now_ns - from_ns, 0), .after_ns = MAX(to_ns - now_ns, 0));
}

static void on_thread_end(struct session *session, struct transport_program *channel, uint32_t tid)
{
	(void)session;
	struct program *program = channel->state;
	if (program)
		program_stacks_end_thread(&program->stacks, tid);
}

static void on_program_end(struct session *session, struct transport_program *channel)
{
	struct heap *heap = session->states[SOURCE_heap];
	const struct program *program = channel->state;
	if (program)
		idmap_remove(&heap->shimmed, program->pid);
}

static size_t held_bytes(const void *state)
{
	return ((const struct program *)state)->stacks.held_bytes;
}

static void free_program(void *state)
{
	struct program *program = state;
	program_stacks_cleanup(&program->stacks);
	free(program);
}

static const struct transport_client shim_client = {
        .kind = CHANNEL_HEAP,
        .lost_bit = LOST_HEAP_PART,
        .on_record = on_shim_record,
        .on_loss = on_shim_loss,
        .on_thread_end = on_thread_end,
        .on_end = on_program_end,
        .held_bytes = held_bytes,
        .free = free_program,
};

// As with the shim, a stack ends in the allocator's caller.
static uint32_t probed_stack(struct session *session, const struct ring_entry *entry)
{
	if (!session_stack(session, entry, sizeof(struct heap_record)))
		return 0;
	uint32_t callers = user_stacks_take_callers(session->user_stacks);
	session->lost_stacks += !callers;
	return callers;
}

static void on_probe_record(struct session *session, const struct ring_entry *entry)
{
	struct heap *heap = session->states[SOURCE_heap];
	const struct heap_record *record = (const void *)entry->record;
	const struct process *process = session->tasks.by_tid[record->head.tid].process;
	union heap_site site = {.flags = record->head.detail};
	// Where the program has a malloc of its own, the shim is silent.
	if (process && process->is_launched)
		*idmap_slot(&heap->heard, process->mapper.pid) = name_of_run(process);
	// The shim passes its calls on to functions that may have probes.
	if (site.has_prefix || !process || !idmap_get(&heap->shimmed, process->mapper.pid))
		add_change(session, session_thread(session, record->head.tid), site.op, record->block,
		           probed_stack(session, entry));
}

static bool configure(struct session *session, struct probe_config *config, struct error *err)
{
	struct heap *heap = session->states[SOURCE_heap] = mem_zalloc(sizeof(*heap));
	heap->wants_stacks = config->stacks & SOURCE_BIT(heap);
	config->channel_bytes = CHANNEL_FILE_BYTES;
	struct error why;
	heap->has_probes = targets_are_named(session) && uprobes_check(&session->kernel, &why);
	if (heap->has_probes)
		return targets_configure(&heap->targets, heap_kind(session), session, err);
	probes_leave_out(session->probes, HEAP_PROGRAM);
	if (targets_are_named(session))
		session_remark(session, "heap: it has only the programs that load the shim, since %s", why.text);
	return true;
}

static bool prepare(struct session *session, struct error *err)
{
	struct heap *heap = session->states[SOURCE_heap];
	return !heap->has_probes || targets_prepare(&heap->targets, session, err);
}

static bool explain_lack_of_subject(struct session *session, struct error *err)
{
	SCOPED(mem) char *shim = NULL;
	if (!heap_shim_publish(&shim, err))
		return false;
	session_remark(session,
	               "heap: without a command or --pid, it has only the programs that run with LD_PRELOAD='%s'",
	               shim);
	return true;
}

static bool start(struct session *session, struct error *err)
{
	struct heap *heap = session->states[SOURCE_heap];
	if (!transport_listen(session, &shim_client, "", err))
		return false;
	VEC_FOR(process, &session->tasks.processes)
		if (heap_shim_mapping(*process))
			transport_join(session, CHANNEL_HEAP, (*process)->mapper.pid);
	if (heap->has_probes)
		targets_start(&heap->targets, session);
	return targets_are_named(session) || explain_lack_of_subject(session, err);
}

// The child of a fork need never say anything.
static void check_it_was_heard(struct heap *heap, struct session *session, const struct process *process)
{
	const struct mapping *shim = heap_shim_mapping(process);
	if (shim && session->origin_ns + shim->since_ns >= process->start_ns &&
	    EXCHANGE(*idmap_slot(&heap->heard, process->mapper.pid), name_of_run(process)) != name_of_run(process))
		session_remark(
		        session,
		        "heap: the shim in %.100s was never heard: a malloc of its own, a sandbox, a limit on the size of "
		        "files, or four other recordings of the heap can cause that",
		        process->space.mappings.items->binary->name);
}

static void check_the_ended(struct heap *heap, struct session *session)
{
	VEC_FOR(process, &session->tasks.processes)
		if ((*process)->ended && (*process)->is_launched)
			check_it_was_heard(heap, session, *process);
}

static void follow(struct session *session)
{
	struct heap *heap = session->states[SOURCE_heap];
	if (!heap->has_probes || targets_poll(&heap->targets, session))
		check_the_ended(heap, session);
}

static void forget_stacks(struct session *session, struct transport_program *channel)
{
	(void)session;
	program_stacks_forget(&((struct program *)channel->state)->stacks);
}

static void forget(struct session *session)
{
	struct heap *heap = session->states[SOURCE_heap];
	memset(heap->words, 0, sizeof(heap->words));
	transport_each(session, CHANNEL_HEAP, forget_stacks);
	SCOPED(idmap) struct idmap old = EXCHANGE(heap->heard, (struct idmap){0});
	VEC_FOR(process, &session->tasks.processes)
		if (idmap_get(&old, (*process)->mapper.pid))
			*idmap_slot(&heap->heard, (*process)->mapper.pid) = idmap_get(&old, (*process)->mapper.pid);
}

static void stop(struct session *session)
{
	struct heap *heap = session->states[SOURCE_heap];
	check_the_ended(heap, session);
	if (heap->has_probes)
		targets_stop(&heap->targets, session);
}

static void free_state(void *state)
{
	struct heap *heap = state;
	if (heap->has_probes)
		targets_cleanup(&heap->targets);
	idmap_cleanup(&heap->heard);
	idmap_cleanup(&heap->shimmed);
	free(heap);
}

const struct source heap_source = {
        .name = "heap",
        .about = "Each malloc, new and free of a command and its children, or of --pid, with its lifetime",
        .stacks_by_default = true,
        .lost_bit = LOST_HEAP,
        .handlers = {[RECORD_HEAP] = on_probe_record, [RECORD_CHANNEL] = transport_on_opening},
        .configure = configure,
        .prepare = prepare,
        .start = start,
        .poll = follow,
        .forget = forget,
        .stop = stop,
        .free = free_state,
};
