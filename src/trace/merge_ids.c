// Reads what an input defines, and defines it in the output when an event needs it: once, whichever input asks.
#include <xxhash.h>

#include "base/buffer.h"
#include "trace/merger.h"

struct loading {
	struct catalog *catalog;
	size_t id_limit;
};

static bool load_string(void *context, const void *row, struct error *err)
{
	(void)err;
	const struct loading *loading = context;
	const struct string_event *event = row;
	struct catalog *catalog = loading->catalog;
	if (event->id && event->id < loading->id_limit) {
		vec_extend_to(&catalog->strings, event->id + 1);
		catalog->strings.items[event->id].text =
		        arena_text(&catalog->arena, event->text.text, event->text.length);
	}
	return true;
}

static bool load_binary(void *context, const void *row, struct error *err)
{
	(void)err;
	const struct loading *loading = context;
	const struct binary_event *event = row;
	if (event->id && event->id < loading->id_limit) {
		vec_extend_to(&loading->catalog->binaries, event->id + 1);
		loading->catalog->binaries.items[event->id] = (struct catalog_binary){*event, RANK_QUICK};
	}
	return true;
}

static bool load_naming(void *context, const void *row, struct error *err)
{
	(void)err;
	struct catalog *catalog = ((const struct loading *)context)->catalog;
	const struct naming_event *event = row;
	if (event->binary < catalog->binaries.count)
		catalog->binaries.items[event->binary].rank = RANK_FINISHED + MIN(event->detail, DETAIL_LINES);
	return true;
}

static bool load_frame(void *context, const void *row, struct error *err)
{
	(void)err;
	const struct loading *loading = context;
	const struct frame_event *event = row;
	if (event->id && event->id < loading->id_limit) {
		vec_extend_to(&loading->catalog->frames, event->id + 1);
		loading->catalog->frames.items[event->id] = (struct catalog_frame){event->address, event->binary};
	}
	return true;
}

// A frame's names follow each other, and a depth of 0 replaces the earlier ones.
static bool load_symbol(void *context, const void *row, struct error *err)
{
	(void)err;
	struct catalog *catalog = ((const struct loading *)context)->catalog;
	const struct symbol_event *event = row;
	if (event->frame >= catalog->frames.count)
		return true;
	struct catalog_frame *frame = &catalog->frames.items[event->frame];
	if (!event->depth)
		frame->first_symbol = catalog->symbols.count;
	if (frame->first_symbol + event->depth == catalog->symbols.count) {
		frame->symbol_count = event->depth + 1;
		vec_push(&catalog->symbols, *event);
	}
	return true;
}

static bool load_stack(void *context, const void *row, struct error *err)
{
	(void)err;
	const struct loading *loading = context;
	const struct stack_event *event = row;
	if (event->id > STACK_INCOMPLETE && event->id < loading->id_limit) {
		vec_extend_to(&loading->catalog->stacks, event->id + 1);
		loading->catalog->stacks.items[event->id] = (struct stack_origin){
		        event->parent < event->id ? event->parent : STACK_INCOMPLETE, event->frame};
	}
	return true;
}

static bool load(struct catalog *catalog, const struct trace *trace, enum event_id id,
                 bool (*visit)(void *context, const void *row, struct error *err), struct error *err)
{
	return trace_each(trace, id, visit, &(struct loading){catalog, trace_id_limit(trace, id)}, err);
}

bool catalog_load_strings(struct catalog *catalog, const struct trace *trace, struct error *err)
{
	return load(catalog, trace, EVENT_string, load_string, err);
}

bool catalog_load(struct catalog *catalog, const struct trace *trace, struct error *err)
{
	return catalog_load_strings(catalog, trace, err) && load(catalog, trace, EVENT_binary, load_binary, err) &&
	       load(catalog, trace, EVENT_naming, load_naming, err) &&
	       load(catalog, trace, EVENT_frame, load_frame, err) &&
	       load(catalog, trace, EVENT_symbol, load_symbol, err) &&
	       load(catalog, trace, EVENT_stack, load_stack, err);
}

const char *catalog_text(const struct catalog *catalog, uint32_t id)
{
	return id < catalog->strings.count ? catalog->strings.items[id].text : NULL;
}

void catalog_cleanup(struct catalog *catalog)
{
	arena_cleanup(&catalog->arena);
	vec_free(&catalog->strings);
	vec_free(&catalog->binaries);
	vec_free(&catalog->frames);
	vec_free(&catalog->stacks);
	vec_free(&catalog->symbols);
}

static inline uint32_t string_id(struct merger *merger, struct merge_input *input, uint32_t id)
{
	if (!id || id >= input->catalog.strings.count)
		return 0;
	struct catalog_string *string = &input->catalog.strings.items[id];
	return string->new_id ? string->new_id : (string->new_id = trace_writer_string(merger->writer, string->text));
}

static const char *keep_text(struct merger *merger, const struct merge_input *input, uint32_t id)
{
	const char *text = catalog_text(&input->catalog, id);
	return text ? arena_text(&merger->arena, text, strlen(text)) : NULL;
}

// Binaries are one if their addresses surely mean the same code. Where BPF programs lie differs between recordings.
static void make_binary_key(const struct merger *merger, const struct merge_input *input,
                            const struct binary_event *event, struct buffer *key)
{
	const char *texts[] = {catalog_text(&input->catalog, event->name), catalog_text(&input->catalog, event->path),
	                       catalog_text(&input->catalog, event->build_id)};
	buffer_printf(key, "%d", event->kind);
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		buffer_printf(key, "%c%s", 0, texts[i] ? texts[i] : "");
	if (event->kind != CODE_KERNEL && !texts[2])
		buffer_printf(key, "%c%zu", 0, merger->binaries.count);
	else if (event->kind == CODE_KERNEL && texts[0] && !strcmp(texts[0], "bpf"))
		buffer_printf(key, "%c%td", 0, input->recording - merger->inputs.items);
}

static struct merged_binary *find_binary(struct merger *merger, struct merge_input *input, uint32_t id)
{
	if (id >= input->catalog.binaries.count || !input->catalog.binaries.items[id].event.id)
		return &merger->unknown_code;
	struct catalog_binary *binary = &input->catalog.binaries.items[id];
	if (binary->new_binary)
		return binary->new_binary;
	const struct binary_event *event = &binary->event;
	SCOPED(buffer) struct buffer key = {0};
	make_binary_key(merger, input, event, &key);
	uint32_t number = strings_intern(&merger->binary_keys, key.items, key.count);
	if (number > merger->binaries.count) {
		struct merged_binary *added = arena_alloc(&merger->arena, sizeof(*added));
		added->frames = (struct frame_set){event->kind, keep_text(merger, input, event->name),
		                                   keep_text(merger, input, event->path),
		                                   keep_text(merger, input, event->build_id)};
		vec_push(&merger->binaries, added);
	}
	return binary->new_binary = merger->binaries.items[number - 1];
}

// It gets the best names that any input has for it.
static uint32_t frame_id(struct merger *merger, struct merge_input *input, uint32_t id)
{
	const struct catalog *catalog = &input->catalog;
	if (!id || id >= catalog->frames.count)
		return stack_tree_frame(&merger->tree, &merger->unknown_code.frames, 0);
	struct catalog_frame *frame = &catalog->frames.items[id];
	if (frame->new_id)
		return frame->new_id;
	struct merged_binary *binary = find_binary(merger, input, frame->binary);
	frame->new_id = stack_tree_frame(&merger->tree, &binary->frames, frame->address);
	vec_extend_to(&merger->frame_ranks, frame->new_id + 1);
	uint8_t rank = binary == &merger->unknown_code ? RANK_QUICK : catalog->binaries.items[frame->binary].rank;
	if (!frame->symbol_count || rank <= merger->frame_ranks.items[frame->new_id])
		return frame->new_id;
	merger->frame_ranks.items[frame->new_id] = rank;
	for (uint32_t depth = 0; depth < frame->symbol_count; depth++) {
		const struct symbol_event *symbol = &catalog->symbols.items[frame->first_symbol + depth];
		TRACE_ADD(merger->writer, symbol, frame->new_id, depth, string_id(merger, input, symbol->function),
		          string_id(merger, input, symbol->file), symbol->line);
	}
	return frame->new_id;
}

static uint32_t stack_id(struct merger *merger, struct merge_input *input, uint32_t id)
{
	struct stack_origin *stacks = input->catalog.stacks.items;
	if (id > STACK_INCOMPLETE && (id >= input->catalog.stacks.count || !stacks[id].frame))
		return 0;
	for (; id > STACK_INCOMPLETE && stacks[id].frame && !stacks[id].copy; id = stacks[id].parent)
		vec_push(&merger->path, &stacks[id]);
	uint32_t copy = id <= STACK_INCOMPLETE ? id : stacks[id].frame ? stacks[id].copy : STACK_INCOMPLETE;
	while (merger->path.count) {
		struct stack_origin *stack = merger->path.items[--merger->path.count];
		copy = stack->copy = stack_tree_push(&merger->tree, copy, frame_id(merger, input, stack->frame));
	}
	return copy;
}

// What an input says of a process or thread.
struct sighting {
	uint64_t number, identity, detail;
	int64_t time_ns; // in the input
	uint8_t origin;
};

// Without an identity, only its times tell a task from an earlier one with its number.
static bool comes_after(const struct merge_input *input, const struct sighting *seen, const struct merged_task *task)
{
	return !seen->identity && task->seen_until_ns < input->start_ns + seen->time_ns &&
	       (task->ended || seen->origin != ORIGIN_EXISTING);
}

// Two tasks of one input stay two, whatever their identities. True if the task is new to the output.
static bool identify(struct merged_tasks *tasks, struct merge_input *input, struct idmap *of_input,
                     struct sighting seen, uint32_t *id_out)
{
	const uint64_t words[] = {seen.number, seen.identity, seen.detail};
	uint64_t first_key = XXH3_64bits_withSeed(words, sizeof(words), (uintptr_t)tasks);
	uint64_t key = first_key + idmap_get(&input->namesakes, first_key);
	for (uint32_t id; (id = idmap_get(&tasks->by_identity, key)) &&
	                  (idmap_get(of_input, id) || comes_after(input, &seen, &tasks->by_id.items[id]));)
		*idmap_slot(&input->namesakes, first_key) = ++key - first_key;
	uint32_t *id = idmap_slot(&tasks->by_identity, key);
	bool is_new = !*id;
	if (is_new) {
		*id = tasks->by_id.count;
		vec_push(&tasks->by_id, (struct merged_task){0});
	}
	struct merged_task *task = &tasks->by_id.items[*id];
	if (!task->ended)
		task->seen_until_ns = MAX(task->seen_until_ns, input->end_ns);
	*idmap_slot(of_input, *id) = true;
	*id_out = *id;
	return is_new;
}

// What began before the output is defined at its start, as already there.
static void place_beginning(const struct merger *merger, const struct merge_input *input, int64_t *time_ns,
                            uint8_t *origin)
{
	*time_ns += input->start_ns;
	if (*time_ns < merger->from_ns)
		*origin = ORIGIN_EXISTING;
}

static uint32_t process_id(struct merger *merger, struct merge_input *input, uint32_t id)
{
	struct roster_process *process = roster_process(&input->roster, id);
	if (!process || process->new_id)
		return process ? process->new_id : 0;
	struct process_event event = process->event;
	// Imported traces have no identities, and so only the command line to go by.
	const char *text = event.identity ? NULL : catalog_text(&input->catalog, event.command_line);
	struct sighting seen = {event.pid, event.identity, text ? XXH3_64bits(text, strlen(text)) : 0, event.time_ns,
	                        event.origin};
	if (!identify(&merger->processes, input, &input->has_process, seen, &process->new_id))
		return process->new_id;
	const struct roster_process *creator =
	        event.creator < id ? roster_process(&input->roster, event.creator) : NULL;
	place_beginning(merger, input, &event.time_ns, &event.origin);
	event.id = process->new_id;
	event.creator = creator ? creator->new_id : 0;
	event.name = string_id(merger, input, event.name);
	event.command_line = string_id(merger, input, event.command_line);
	event.cgroup = string_id(merger, input, event.cgroup);
	trace_writer_add(merger->writer, EVENT_process, &event);
	if (process->end.process && input->start_ns + process->end.time_ns < merger->from_ns)
		merge_write_end(merger, input, KIND_PROCESS, id, merger->from_ns);
	return event.id;
}

static __attribute__((noinline)) uint32_t define_thread(struct merger *merger, struct merge_input *input,
                                                        struct roster_thread *thread)
{
	struct thread_event event = thread->event;
	event.process = process_id(merger, input, event.process);
	struct sighting seen = {event.tid, event.identity, event.process, event.time_ns, event.origin};
	if (!identify(&merger->threads, input, &input->has_thread, seen, &thread->new_id))
		return thread->new_id;
	place_beginning(merger, input, &event.time_ns, &event.origin);
	event.id = thread->new_id;
	event.name = string_id(merger, input, event.name);
	trace_writer_add(merger->writer, EVENT_thread, &event);
	if (thread->ended)
		merge_write_end(merger, input, KIND_THREAD, thread->event.id, merger->from_ns);
	return event.id;
}

uint32_t merge_id(struct merger *merger, struct merge_input *input, enum field_kind kind, uint32_t id)
{
	switch (kind) {
	case KIND_THREAD: {
		struct roster_thread *thread = roster_thread(&input->roster, id);
		return !thread          ? id == THREAD_IDLE
		       : thread->new_id ? thread->new_id
		                        : define_thread(merger, input, thread);
	}
	case KIND_STACK:
		return stack_id(merger, input, id);
	case KIND_STRING:
		return string_id(merger, input, id);
	case KIND_PROCESS:
		return process_id(merger, input, id);
	case KIND_FRAME:
		return id ? frame_id(merger, input, id) : 0;
	default:
		return stack_tree_binary(&merger->tree, &find_binary(merger, input, id)->frames);
	}
}

// False if another input has ended it already.
static bool end_task(struct merged_task *task, int64_t time_ns)
{
	if (EXCHANGE(task->ended, true))
		return false;
	task->seen_until_ns = time_ns;
	return true;
}

void merge_write_end(struct merger *merger, struct merge_input *input, enum field_kind kind, uint32_t id,
                     int64_t time_ns)
{
	uint32_t new_id = merge_id(merger, input, kind, id);
	if (kind == KIND_THREAD && new_id > THREAD_IDLE && end_task(&merger->threads.by_id.items[new_id], time_ns))
		TRACE_ADD(merger->writer, thread_end, time_ns, new_id);
	if (kind == KIND_PROCESS && new_id && end_task(&merger->processes.by_id.items[new_id], time_ns)) {
		const struct process_end_event *end = &roster_process(&input->roster, id)->end;
		TRACE_ADD(merger->writer, process_end, time_ns, new_id, end->exit_code, end->signal);
	}
}

void merge_write_naming(struct merger *merger)
{
	const struct merge_options *options = merger->options;
	VEC_FOR(binary, &merger->binaries) {
		const struct frame_set *frames = &(*binary)->frames;
		uint8_t rank = frames->addresses.count ? UINT8_MAX : RANK_NONE;
		VEC_FOR(address, &frames->addresses) {
			uint8_t frame_rank = merger->frame_ranks.items[idmap_get(&frames->ids, *address)];
			rank = MIN(rank, frame_rank);
		}
		if (rank >= RANK_FINISHED)
			TRACE_ADD(merger->writer, naming, frames->binary, rank - RANK_FINISHED);
		else if (frames->kind == CODE_ELF && frames->addresses.count && options->improve_names)
			options->improve_names(options->context, frames, merger->writer);
	}
}
