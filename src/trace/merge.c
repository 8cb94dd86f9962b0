// Takes the inputs' events in steps of time, each as long as the shortest chunk that is open, and in each step one type
// after another. So every type stays in order of time, and the output's batches each hold one stretch.
#include <assert.h>
#include <inttypes.h>

#include "trace/merger.h"

#define NEVER INT64_MAX

enum {
	MOST_EVENT_BYTES = 256,
	BATCHES_ON_THEIR_WAY = 4
};

// Those that are written only when something refers to them.
static bool is_in_catalog(enum event_id id)
{
	return id == EVENT_string || id == EVENT_fact || id == EVENT_binary || id == EVENT_frame || id == EVENT_stack ||
	       id == EVENT_symbol || id == EVENT_naming || id == EVENT_jit_code;
}

// Where a type's ids are.
struct references {
	size_t count;
	struct event_field fields[MOST_EVENT_BYTES / sizeof(uint32_t)];
};

static void find_references(const struct event_type *type, struct references *references)
{
	assert(type->size <= MOST_EVENT_BYTES);
	references->count = 0;
	for (const struct event_field *field = type->fields; field < type->fields + type->field_count; field++)
		if (is_reference(field->kind))
			references->fields[references->count++] = *field;
}

// Nearly every id has been given already, and this saves the call.
static inline uint32_t new_id(struct merger *merger, struct merge_input *input, enum field_kind kind, uint32_t id)
{
	const struct catalog *catalog = &input->catalog;
	uint32_t known = 0;
	if (kind == KIND_THREAD && id < input->roster.threads.count)
		known = id > THREAD_IDLE ? input->roster.threads.items[id].new_id : id;
	else if (kind == KIND_STACK && id < catalog->stacks.count)
		known = catalog->stacks.items[id].copy;
	else if (kind == KIND_STRING && id < catalog->strings.count)
		known = catalog->strings.items[id].new_id;
	return known || (!id && kind != KIND_BINARY) ? known : merge_id(merger, input, kind, id);
}

// The event is changed to the output's time and ids.
static inline void write_event(struct merger *merger, struct merge_input *input, enum event_id id,
                               const struct references *references, char *event, int64_t time_ns)
{
	if (event_types[id].fields->kind == KIND_TIME)
		memcpy(event, &time_ns, sizeof(time_ns));
	for (size_t i = 0; i < references->count; i++) {
		uint32_t *value = (uint32_t *)(event + references->fields[i].offset);
		*value = new_id(merger, input, references->fields[i].kind, *value);
	}
	trace_writer_add(merger->writer, id, event);
}

static void write_one(struct merger *merger, struct merge_input *input, enum event_id id, const void *event,
                      int64_t time_ns)
{
	_Alignas(uint64_t) char copy[MOST_EVENT_BYTES];
	struct references references;
	find_references(&event_types[id], &references);
	write_event(merger, input, id, &references, memcpy(copy, event, event_types[id].size), time_ns);
}

static void take_mapping(struct merger *merger, struct merge_input *input, const struct mapping_event *event,
                         int64_t time_ns)
{
	if (event->process) {
		if (!merge_is_duplicate(merger, input, EVENT_mapping, event, time_ns))
			write_one(merger, input, EVENT_mapping, event, time_ns);
	} else if (merge_id(merger, input, KIND_BINARY, event->binary) &&
	           !EXCHANGE(input->catalog.binaries.items[event->binary].new_binary->has_kernel_mapping, true)) {
		write_one(merger, input, EVENT_mapping, event, merger->from_ns);
	}
}

static void take_state(struct merger *merger, struct merge_input *input, const struct thread_state_event *event,
                       int64_t time_ns)
{
	uint32_t thread = merge_id(merger, input, KIND_THREAD, event->thread);
	if (!event->state || merge_is_duplicate(merger, input, EVENT_thread_state, event, time_ns) ||
	    (EXCHANGE(merger->threads.by_id.items[thread].has_state, true) && time_ns == merger->from_ns))
		return;
	merger->unreported_switches += event->ran_ns && !merger->result.lost_events;
	write_one(merger, input, EVENT_thread_state, event, time_ns);
}

static void take_loss(struct merger *merger, struct merge_input *input, struct lost_event loss, int64_t time_ns)
{
	if (time_ns < merger->from_ns && loss.affects & LOST_HEAP)
		holdings_doubt(&input->holdings, 0, loss.time_ns, loss.duration_ns);
	const char *reason = catalog_text(&input->catalog, loss.reason);
	if ((reason && !strcmp(reason, GAP_REASON)) || merge_is_duplicate(merger, input, EVENT_lost, &loss, time_ns))
		return;
	loss.time_ns = time_ns;
	loss.reason = merge_id(merger, input, KIND_STRING, loss.reason);
	merge_write_loss(merger, loss);
}

static void take_checkpoint(struct merger *merger, struct merge_input *input, const struct checkpoint_event *event,
                            int64_t time_ns)
{
	struct checkpoint_event before = EXCHANGE(input->checkpoint, *event), *sum = &merger->checkpoint;
	if (time_ns < merger->from_ns || merge_is_duplicate(merger, input, EVENT_checkpoint, event, time_ns))
		return;
	sum->time_ns = time_ns;
	sum->lost_stacks += event->lost_stacks - before.lost_stacks;
	sum->cpu_ns += event->cpu_ns - before.cpu_ns;
	trace_writer_add(merger->writer, EVENT_checkpoint, sum);
}

static void take_task_event(struct merger *merger, struct merge_input *input, enum event_id id, const void *event,
                            int64_t time_ns)
{
	const struct event_type *type = &event_types[id];
	bool is_thread = id == EVENT_thread || id == EVENT_thread_name || id == EVENT_thread_end;
	enum field_kind kind = is_thread ? KIND_THREAD : KIND_PROCESS;
	_Alignas(uint64_t) char copy[MOST_EVENT_BYTES];
	uint32_t task;
	memcpy(&task, (const char *)event + type->fields[1].offset, sizeof(task));
	if (type->fields[1].kind == KIND_ID && task >= trace_id_limit(input->trace, id))
		return;
	memcpy(copy, event, type->size);
	memcpy(copy, &(int64_t){time_ns - input->start_ns}, sizeof(int64_t));
	roster_note(&input->roster, id, copy);
	if (time_ns < merger->from_ns)
		return;
	if (type->fields[1].kind == KIND_ID)
		merge_id(merger, input, kind, task);
	else if (id == EVENT_process_end || id == EVENT_thread_end)
		merge_write_end(merger, input, kind, task, time_ns);
	else if (!merge_is_duplicate(merger, input, id, event, time_ns))
		write_one(merger, input, id, event, time_ns);
}

static void take_early_allocation(struct merge_input *input, enum event_id id, const void *event)
{
	const struct heap_change_event *change = event;
	const struct heap_gap_event *gap = event;
	if (id == EVENT_heap_change)
		holdings_note_heap(&input->holdings, &input->roster, change, catalog_text(&input->catalog, change->op));
	else if (id == EVENT_vm_change)
		holdings_note_vm(&input->holdings, &input->roster, *(const struct vm_change_event *)event);
	else if (id == EVENT_heap_gap && roster_process(&input->roster, gap->process))
		holdings_doubt(&input->holdings, gap->process, gap->time_ns, gap->after_ns);
}

// Of the time before the output, only what still holds at its start is kept.
static void take_early(const struct merger *merger, struct merge_input *input, enum event_id id, const void *event)
{
	roster_note(&input->roster, id, event);
	if (merger->options->keeps_allocations)
		take_early_allocation(input, id, event);
	if (id == EVENT_mapping)
		vec_push(&input->early_mappings, *(const struct mapping_event *)event);
	if (id != EVENT_counter && id != EVENT_priority)
		return;
	struct early_reading reading = {id};
	memcpy(&reading.counter, event, event_types[id].size);
	const uint32_t *key = id == EVENT_counter ? (uint32_t[]){id, reading.counter.name, reading.counter.cpu,
	                                                         reading.counter.process}
	                                          : (uint32_t[]){id, reading.priority.thread, 0, 0};
	uint32_t number = strings_intern(&input->early_reading_keys, (const char *)key, 4 * sizeof(*key));
	vec_extend_to(&input->early_readings, number);
	input->early_readings.items[number - 1] = reading;
}

static inline void take(struct merger *merger, struct merge_input *input, enum event_id id,
                        const struct references *references, void *event, int64_t time_ns)
{
	if (time_ns > merger->to_ns)
		return;
	if (event_types[id].affects == LOST_PROCESSES && roster_wants(id))
		take_task_event(merger, input, id, event, time_ns);
	else if (id == EVENT_lost)
		take_loss(merger, input, *(const struct lost_event *)event, time_ns);
	else if (id == EVENT_checkpoint)
		take_checkpoint(merger, input, event, time_ns);
	else if (id == EVENT_mapping && (time_ns >= merger->from_ns || !((const struct mapping_event *)event)->process))
		take_mapping(merger, input, event, time_ns);
	else if (time_ns < merger->from_ns)
		take_early(merger, input, id, event);
	else if (id == EVENT_thread_state)
		take_state(merger, input, event, time_ns);
	else if (!(input->overlaps || time_ns == input->end_ns) ||
	         !merge_is_duplicate(merger, input, id, event, time_ns))
		write_event(merger, input, id, references, event, time_ns);
}

static bool is_gone(const struct merge_input *input, uint32_t id)
{
	const struct roster_process *process = roster_process(&input->roster, id);
	return process && process->end.process;
}

static bool still_holds(const struct merge_input *input, const struct early_reading *reading)
{
	if (reading->id == EVENT_counter)
		return !is_gone(input, reading->counter.process);
	const struct roster_thread *thread = roster_thread(&input->roster, reading->priority.thread);
	return thread && !thread->ended;
}

struct copy {
	struct merger *merger;
	struct merge_input *input;
};

static void write_allocation(void *context, enum event_id id, const void *event)
{
	const struct copy *copy = context;
	write_one(copy->merger, copy->input, id, event, copy->merger->from_ns);
}

// Writes what exists as the output starts.
static void write_beginning(struct merger *merger, struct merge_input *input)
{
	VEC_FOR(process, &input->roster.processes)
		if (process->event.id && !process->end.process)
			merge_id(merger, input, KIND_PROCESS, process->event.id);
	VEC_FOR(thread, &input->roster.threads) {
		struct thread_state_event state = roster_state(&input->roster, thread);
		if (thread->event.id && (!thread->ended || state.state == STATE_RUNNING))
			take_state(merger, input, &state, merger->from_ns);
	}
	VEC_FOR(mapping, &input->early_mappings)
		if (!is_gone(input, mapping->process))
			take_mapping(merger, input, mapping, merger->from_ns);
	VEC_FOR(reading, &input->early_readings)
		if (still_holds(input, reading) &&
		    !merge_is_duplicate(merger, input, reading->id, &reading->counter, merger->from_ns))
			write_one(merger, input, reading->id, &reading->counter, merger->from_ns);
	holdings_each(&input->holdings, &input->roster, write_allocation, &(struct copy){merger, input});
}

// A row is no later than its chunk's header says, so that a step always gets through the chunk that set its length.
static inline int64_t next_time(const struct merge_input *input, enum event_id id)
{
	const struct merge_cursor *cursor = &input->cursors[id];
	if (cursor->row != cursor->end) {
		int64_t time_ns = cursor->last_ns ? *(const int64_t *)cursor->row : 0;
		return input->start_ns + MAX(MIN(time_ns, cursor->last_ns), 0);
	}
	return cursor->next_chunk < cursor->chunks.count
	               ? input->start_ns + cursor->chunks.items[cursor->next_chunk]->first_ns
	               : NEVER;
}

static bool refill(struct merge_input *input, enum event_id id, struct error *err)
{
	struct merge_cursor *cursor = &input->cursors[id];
	const struct trace_chunk *chunk = cursor->chunks.items[cursor->next_chunk++];
	const void *rows;
	cursor->decoder = cursor->decoder ? cursor->decoder : trace_decoder_create();
	if (!trace_decode_rows(cursor->decoder, chunk, &rows, err))
		return fail_while(err, "reading %s", input->name);
	cursor->row = (char *)rows; // the decoder's, which has no more use for them
	cursor->end = cursor->row + (size_t)chunk->row_count * chunk->type->size;
	cursor->last_ns = chunk->type->fields->kind == KIND_TIME ? chunk->last_ns : 0;
	return true;
}

static bool take_type(struct merger *merger, enum event_id id, int64_t horizon_ns, struct error *err)
{
	struct references references;
	find_references(&event_types[id], &references);
	for (;;) {
		struct merge_input *first = NULL;
		int64_t first_ns = NEVER, second_ns = NEVER;
		VEC_FOR(input, &merger->active) {
			int64_t time_ns = next_time(*input, id);
			if (time_ns < first_ns) {
				first = *input;
				time_ns = EXCHANGE(first_ns, time_ns);
			}
			second_ns = MIN(second_ns, time_ns);
		}
		if (!first || first_ns > horizon_ns)
			return true;
		struct merge_cursor *cursor = &first->cursors[id];
		if (cursor->row == cursor->end && !refill(first, id, err))
			return false;
		for (int64_t time_ns, until_ns = MIN(second_ns, horizon_ns);
		     cursor->row != cursor->end && (time_ns = next_time(first, id)) <= until_ns;
		     cursor->row += event_types[id].size)
			take(merger, first, id, &references, cursor->row, time_ns);
	}
}

static void write_damage(struct merger *merger, const struct merge_input *input)
{
	VEC_FOR(damage, &input->trace->damage) {
		uint32_t affects = trace_damage_affects(damage);
		merge_write_loss(merger, (struct lost_event){input->start_ns + damage->from_ns,
		                                             MAX(damage->to_ns - damage->from_ns, 0), -1,
		                                             affects ? damage->row_count : 0, affects,
		                                             trace_writer_string(merger->writer, "damaged file")});
	}
}

static bool activate(struct merger *merger, struct merge_input *input, struct error *err)
{
	if (input->end_ns < merger->from_ns || input->start_ns > merger->to_ns)
		return true;
	VEC_FOR(other, &merger->active)
		if ((*other)->end_ns > input->start_ns)
			input->overlaps = (*other)->overlaps = true;
	vec_push(&merger->active, input);
	VEC_FOR(chunk, &input->trace->chunks)
		if (!is_in_catalog(trace_chunk_id(chunk)))
			vec_push(&input->cursors[trace_chunk_id(chunk)].chunks, chunk);
	write_damage(merger, input);
	return catalog_load(&input->catalog, input->trace, err) || fail_while(err, "reading %s", input->name);
}

static void release(struct merge_input *input)
{
	for (struct merge_cursor *cursor = input->cursors; cursor < input->cursors + EVENT_COUNT; cursor++) {
		vec_free(&cursor->chunks);
		trace_decoder_cleanup(&cursor->decoder);
		cursor->decoder = NULL;
	}
	catalog_cleanup(&input->catalog);
	roster_cleanup(&input->roster);
	holdings_cleanup(&input->holdings);
	idmap_cleanup(&input->has_process);
	idmap_cleanup(&input->has_thread);
	idmap_cleanup(&input->namesakes);
	idmap_cleanup(&input->has_label);
	vec_free(&input->early_mappings);
	vec_free(&input->early_readings);
	strings_cleanup(&input->early_reading_keys);
}

// The end of the first of its chunks to end; NEVER if it has none left.
static int64_t horizon_of(const struct merge_input *input)
{
	int64_t horizon_ns = NEVER;
	for (const struct merge_cursor *cursor = input->cursors; cursor < input->cursors + EVENT_COUNT; cursor++) {
		if (cursor->row != cursor->end)
			horizon_ns = MIN(horizon_ns, input->start_ns + cursor->last_ns);
		else if (cursor->next_chunk < cursor->chunks.count)
			horizon_ns =
			        MIN(horizon_ns, input->start_ns + cursor->chunks.items[cursor->next_chunk]->last_ns);
	}
	return horizon_ns;
}

static bool copy_jit_code(void *context, const void *row, struct error *err)
{
	(void)err;
	const struct copy *copy = context;
	const struct jit_code_event *event = row;
	struct merge_input *input = copy->input;
	if (event->binary < input->catalog.binaries.count && input->catalog.binaries.items[event->binary].new_binary &&
	    event->time_ns <= input->end_ns - input->start_ns)
		write_one(copy->merger, input, EVENT_jit_code, event, input->start_ns + MAX(event->time_ns, 0));
	return true;
}

// An input speaks for its stretch of time until that has passed, even when it has no events left.
static bool retire(struct merger *merger, int64_t horizon_ns, struct error *err)
{
	size_t kept = 0;
	VEC_FOR(each, &merger->active) {
		struct merge_input *input = *each;
		if (horizon_of(input) != NEVER || input->end_ns >= horizon_ns) {
			merger->active.items[kept++] = input;
			continue;
		}
		if (!trace_each(input->trace, EVENT_jit_code, copy_jit_code, &(struct copy){merger, input}, err))
			return fail_while(err, "reading %s", input->name);
		release(input);
	}
	merger->active.count = kept;
	return true;
}

static bool take_all(struct merger *merger, struct error *err)
{
	struct merge_input *next = merger->inputs.items, *end = next + merger->inputs.count;
	bool has_begun = false;
	while (next < end || merger->active.count) {
		int64_t horizon_ns = has_begun ? NEVER : merger->from_ns - 1;
		VEC_FOR(input, &merger->active) {
			int64_t own_ns = horizon_of(*input);
			horizon_ns = MIN(horizon_ns, own_ns);
		}
		if (next < end && next->start_ns <= horizon_ns) {
			if (!activate(merger, next++, err))
				return false;
			continue;
		}
		for (enum event_id id = 0; id < EVENT_COUNT; id++)
			if (!take_type(merger, id, horizon_ns, err))
				return false;
		if (!has_begun && horizon_ns == merger->from_ns - 1) {
			has_begun = true;
			VEC_FOR(input, &merger->active)
				write_beginning(merger, *input);
		}
		if (!retire(merger, horizon_ns, err) || !trace_writer_check(merger->writer, err))
			return false;
	}
	return true;
}

static bool finish(struct merger *merger, struct error *err)
{
	merger->checkpoint.time_ns = merger->to_ns;
	trace_writer_add(merger->writer, EVENT_checkpoint, &merger->checkpoint);
	if (merger->unreported_switches) {
		SCOPED(mem) char *count = mem_printf("%" PRIu64, merger->unreported_switches);
		trace_writer_fact(merger->writer, "unreported_switches", count);
	}
	// Better names can take long, and the trace is of use without them.
	if (!trace_writer_flush(merger->writer, err))
		return false;
	merge_write_naming(merger);
	if (!trace_writer_finish(merger->writer, err))
		return false;
	merger->result.duration_ns = merger->to_ns - merger->from_ns;
	merger->result.events = trace_writer_event_count(merger->writer);
	merger->result.size_bytes = trace_writer_size_bytes(merger->writer);
	merger->result.lost_stacks = merger->checkpoint.lost_stacks;
	return true;
}

static void merged_tasks_cleanup(struct merged_tasks *tasks)
{
	vec_free(&tasks->by_id);
	idmap_cleanup(&tasks->by_identity);
}

static void merger_cleanup(struct merger *merger)
{
	trace_writer_cleanup(&merger->writer);
	VEC_FOR(input, &merger->inputs) {
		release(input);
		merge_input_cleanup(input);
	}
	VEC_FOR(binary, &merger->binaries)
		frame_set_cleanup(&(*binary)->frames);
	frame_set_cleanup(&merger->unknown_code.frames);
	stack_tree_cleanup(&merger->tree);
	merged_tasks_cleanup(&merger->processes);
	merged_tasks_cleanup(&merger->threads);
	strings_cleanup(&merger->binary_keys);
	arena_cleanup(&merger->arena);
	vec_free(&merger->inputs);
	vec_free(&merger->active);
	vec_free(&merger->binaries);
	vec_free(&merger->frame_ranks);
	vec_free(&merger->path);
}

bool trace_merge(const struct merge_source *sources, size_t count, const struct merge_options *options, int fd,
                 struct merge_result *result_out, struct error *err)
{
	SCOPED(merger) struct merger merger = {options};
	if (!merge_add_inputs(&merger, sources, count, err))
		return false;
	struct trace_writer_options output = {
	        .fd = fd, .origin_ns = merger.from_ns, .most_batches = BATCHES_ON_THEIR_WAY};
	if (!trace_writer_start(&output, &merger.writer, err))
		return false;
	merger.tree.writer = merger.writer;
	vec_extend_to(&merger.processes.by_id, 1);
	vec_extend_to(&merger.threads.by_id, THREAD_IDLE + 1);
	merge_write_facts(&merger);
	merge_write_gaps(&merger);
	if (!take_all(&merger, err) || !finish(&merger, err))
		return false;
	*result_out = merger.result;
	return true;
}
