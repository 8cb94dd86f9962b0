// Allocations, from the shim that programs preload (sdk/heap).
#include "base/heap_records.h"
#include "base/stack_records.h"
#include "record/heap_shim.h"
#include "record/program_stacks.h"
#include "record/session.h"

struct heap {
	uint32_t words[HEAP_OP_COUNT]; // in the trace, or 0
	bool wants_stacks;
};

static inline void add_change(struct session *session, uint32_t thread, enum heap_op op, struct heap_block block,
                              uint32_t stack)
{
#define LIST_WORD(name, word) word,
	static const char *const words[] = {HEAP_OPS(LIST_WORD)};
	struct heap *heap = session->states[SOURCE_heap];
	if (!heap->words[op])
		heap->words[op] = trace_writer_string(session->writer, words[op]);
	TRACE_ADD(session->writer, heap_change, .time_ns = session->now_ns, .thread = thread, .frees = op >= HEAP_FREE,
	          .op = heap->words[op], .address = block.address, .size = block.size, .stack = stack);
}

static bool on_shim_record(struct session *session, const struct transport_record *record)
{
	const struct heap *heap = session->states[SOURCE_heap];
	struct transport_program *program = record->program;
	if (!program->state)
		program->state = mem_zalloc(sizeof(struct program_stacks));
	if (record->type == STACK_RECORD)
		return program_stacks_define(program->state, record);
	if (record->type >= HEAP_OP_COUNT)
		return record->type == HEAP_HELLO;

	struct cursor rest = record->payload;
	struct heap_block block = {cursor_u64(&rest)};
	block.size = record->type < HEAP_FREE ? cursor_u64(&rest) : 0;
	if (rest.failed || !record->thread || block.size >> 56)
		return false;
	bool has_stack = heap->wants_stacks && record->type < HEAP_KEPT;
	add_change(session, record->thread, record->type, block,
	           has_stack ? program_stacks_get(program->state, session, record, record->id) : 0);
	return true;
}

static void on_shim_loss(struct session *session, struct transport_program *program, int64_t from_ns, int64_t to_ns)
{
	int64_t now_ns = session->now_ns;
	TRACE_ADD(session->writer, heap_gap, .time_ns = now_ns, .process = program->process->id,
	          .before_ns = MAX(now_ns - from_ns, 0), .after_ns = MAX(to_ns - now_ns, 0));
}

static void on_thread_end(struct session *session, struct transport_program *program, uint32_t tid)
{
	(void)session;
	if (program->state)
		program_stacks_end_thread(program->state, tid);
}

static void free_program(void *stacks)
{
	program_stacks_cleanup(stacks);
	free(stacks);
}

static const struct transport_client shim_client = {
        .kind = CHANNEL_HEAP,
        .lost_bit = LOST_HEAP_PART,
        .on_record = on_shim_record,
        .on_loss = on_shim_loss,
        .on_thread_end = on_thread_end,
        .free = free_program,
};

static bool configure(struct session *session, struct probe_config *config, struct error *err)
{
	(void)err;
	struct heap *heap = session->states[SOURCE_heap] = mem_zalloc(sizeof(*heap));
	heap->wants_stacks = config->stacks & SOURCE_BIT(heap);
	return true;
}

static bool has_shim(const struct process *process)
{
	VEC_FOR(mapping, &process->space.mappings)
		if (mapping->binary->name && !strncmp(mapping->binary->name, HEAP_SHIM_NAME, strlen(HEAP_SHIM_NAME)))
			return true;
	return false;
}

static bool start(struct session *session, struct error *err)
{
	if (!transport_listen(session, &shim_client, "", err))
		return false;
	VEC_FOR(process, &session->tasks.processes)
		if (has_shim(*process))
			transport_join(session, CHANNEL_HEAP, (*process)->mapper.pid);
	return true;
}

static void forget_stacks(struct session *session, struct transport_program *program)
{
	(void)session;
	program_stacks_forget(program->state);
}

static void forget(struct session *session)
{
	struct heap *heap = session->states[SOURCE_heap];
	memset(heap->words, 0, sizeof(heap->words));
	transport_each(session, CHANNEL_HEAP, forget_stacks);
}

const struct source heap_source = {
        .name = "heap",
        .about = "Each malloc, new and free of a command and its children, or of --pid, with its lifetime",
        .stacks_by_default = true,
        .lost_bit = LOST_HEAP,
        .configure = configure,
        .start = start,
        .forget = forget,
        .free = free,
};
