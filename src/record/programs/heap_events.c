#include "record/programs/heap_events.h"

#include "base/stack_records.h"
#include "record/programs/heap_shim.h"
#include "record/programs/program_stacks.h"
#include "record/session.h"

struct program {
	struct program_stacks stacks;
	uint32_t pid;
};

inline void heap_events_add(struct session *session, uint32_t thread, enum heap_op op, struct heap_block block,
                            uint32_t stack)
{
#define LIST_WORD(name, word) word,
	static const char *const words[] = {HEAP_OPS(LIST_WORD)};
	struct heap_events *heap = session->states[SOURCE_heap];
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

bool heap_events_note_heard(struct heap_events *heap, const struct process *process)
{
	uint32_t run = name_of_run(process);
	return EXCHANGE(*idmap_slot(&heap->heard, process->mapper.pid), run) != run;
}

static struct program *add_program(struct heap_events *heap, struct transport_program *channel)
{
	struct program *program = channel->state = mem_zalloc(sizeof(*program));
	program->pid = channel->process->mapper.pid;
	*idmap_slot(&heap->shimmed, program->pid) = true;
	heap_events_note_heard(heap, channel->process);
	return program;
}

static bool on_record(struct session *session, const struct transport_record *record)
{
	struct heap_events *heap = session->states[SOURCE_heap];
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
	heap_events_add(session, record->thread, record->type, block,
	                has_stack ? program_stacks_get(&program->stacks, session, record, record->id) : 0);
	return true;
}

static void on_loss(struct session *session, struct transport_program *program, int64_t from_ns, int64_t to_ns)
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
	struct heap_events *heap = session->states[SOURCE_heap];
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

const struct transport_client heap_client = {
        .kind = CHANNEL_HEAP,
        .lost_bit = LOST_HEAP_PART,
        .on_record = on_record,
        .on_loss = on_loss,
        .on_thread_end = on_thread_end,
        .on_end = on_program_end,
        .held_bytes = held_bytes,
        .free = free_program,
};

static void forget_stacks(struct session *session, struct transport_program *channel)
{
	(void)session;
	program_stacks_forget(&((struct program *)channel->state)->stacks);
}

void heap_events_forget(struct session *session)
{
	struct heap_events *heap = session->states[SOURCE_heap];
	memset(heap->words, 0, sizeof(heap->words));
	transport_each(session, CHANNEL_HEAP, forget_stacks);
	SCOPED(idmap) struct idmap old = EXCHANGE(heap->heard, (struct idmap){0});
	VEC_FOR(process, &session->tasks.processes)
		if (idmap_get(&old, (*process)->mapper.pid))
			*idmap_slot(&heap->heard, (*process)->mapper.pid) = idmap_get(&old, (*process)->mapper.pid);
}

void heap_events_cleanup(struct heap_events *heap)
{
	idmap_cleanup(&heap->heard);
	idmap_cleanup(&heap->shimmed);
}
