#include "report/export/copy.h"

#include "model/frames.h"
#include "report/export/fields.h"
#include "report/export/redaction.h"
#include "trace/schema.h"
#include "trace/writer.h"

enum {
	BATCHES_ON_THEIR_WAY = 4
};

struct copier {
	struct model *model;
	const struct copy_options *options;
	struct trace_writer *writer;
	struct disguises disguises;
	struct idmap strings;          // the copy's id plus 1, by treatment and the model's id
	uint32_t *threads, *processes; // the copy's ids, by the file's; NULL if they stay

	// Of the type that is being copied.
	enum event_id id;
	enum treatment treatments[SCHEMA_MOST_FIELDS];
	void *row;
	struct buffer text;
};

static uint32_t copy_string(struct copier *copier, enum treatment treatment, uint32_t model_id)
{
	if (!model_id)
		return 0;
	treatment = copier->options->redacts ? treatment : TREAT_WORD;
	uint32_t *id = idmap_slot(&copier->strings, idmap_pair(treatment, model_id));
	if (!*id)
		*id = 1 + trace_writer_string(copier->writer, redaction_apply(&copier->disguises, treatment,
		                                                              model_text(copier->model, model_id)));
	return *id - 1;
}

static void copy_fact(void *context, const void *row)
{
	struct copier *copier = context;
	const struct fact_event *fact = row;
	const struct model *model = copier->model;
	const char *name = model_text(model, model_string(model, fact->name)).text;
	enum treatment treatment = name && copier->options->redacts ? redaction_of_fact(name) : TREAT_WORD;
	if (name && treatment != TREAT_DROP)
		TRACE_ADD(copier->writer, fact, trace_writer_string(copier->writer, name),
		          copy_string(copier, treatment, model_string(model, fact->value)));
	else if (name && !strcmp(name, FACT_IMPORT_WARNING "1"))
		trace_writer_fact(copier->writer, name,
		                  "not all of the file that this came from could be read as it was");
}

static void copy_names(struct copier *copier)
{
	const struct model *model = copier->model;
	const struct stacks *stacks = model->stacks;
	SCOPED(mem) bool *has_lines = mem_zarray(model->binaries.count, sizeof(bool));
	for (uint32_t id = 1; id < stacks->file_frame_count; id++) {
		const struct frame *frame = &stacks->frames.items[id];
		bool is_kernel = model_binary(model, frame->binary)->kind == CODE_KERNEL;
		for (uint32_t depth = 0; frame->function > FUNCTION_UNKNOWN && depth < frame->call_count; depth++) {
			const struct frame_call *call = &stacks->calls.items[frame->calls + depth];
			uint32_t name = stacks->functions.items[call->function].name;
			TRACE_ADD(copier->writer, symbol, id, depth,
			          copy_string(copier, is_kernel ? TREAT_WORD : TREAT_NAME, name),
			          copy_string(copier, TREAT_PATH, call->file), call->line);
			has_lines[frame->binary] |= call->line > 0;
		}
	}
	for (uint32_t id = 1; id < model->binaries.count; id++)
		if (model->binaries.items[id].named || has_lines[id])
			TRACE_ADD(copier->writer, naming, id,
			          has_lines[id] ? DETAIL_LINES : model->binaries.items[id].detail);
}

// Ids have no gaps.
static uint32_t *renumber(const bool *chosen, size_t count, uint32_t first)
{
	uint32_t *ids = chosen ? mem_zarray(count, sizeof(*ids)) : NULL;
	for (uint32_t id = 0, next = first; ids && id < count; id++)
		ids[id] = id < first ? id : chosen[id] ? next++ : 0;
	return ids;
}

static uint32_t copy_task(const struct copier *copier, bool is_thread, uint32_t id)
{
	const uint32_t *ids = is_thread ? copier->threads : copier->processes;
	return !ids                                                                               ? id
	       : id < (is_thread ? copier->model->threads.count : copier->model->processes.count) ? ids[id]
	                                                                                          : 0;
}

static bool is_task(enum event_id id, enum field_kind kind, bool *is_thread_out)
{
	*is_thread_out = kind == KIND_THREAD || (kind == KIND_ID && id == EVENT_thread);
	return *is_thread_out || kind == KIND_PROCESS || (kind == KIND_ID && id == EVENT_process);
}

// An event is about its first thread or process; a switch is about both its threads.
static bool is_chosen(const struct copier *copier, const char *row)
{
	const struct event_type *type = &event_types[copier->id];
	for (const struct event_field *field = type->fields; field < type->fields + type->field_count; field++) {
		bool is_thread;
		if (!is_task(copier->id, field->kind, &is_thread))
			continue;
		uint32_t id = *(const uint32_t *)(row + field->offset);
		if (is_thread ? copy_task(copier, true, id) > THREAD_IDLE : !id || copy_task(copier, false, id))
			return true;
		if (copier->id != EVENT_switch)
			return false;
	}
	return copier->id != EVENT_switch;
}

// False if the event lies wholly after the copy's end.
static bool cut_at_end(const struct event_type *type, char *row, int64_t to_ns)
{
	int64_t *time_ns = (int64_t *)row;
	if (type->fields->kind != KIND_TIME || *time_ns < to_ns)
		return true;
	if (type->field_count < 3 || strcmp(type->fields[2].name, "unfinished") != 0)
		return type == &event_types[EVENT_checkpoint];
	int64_t *duration_ns = (int64_t *)(row + type->fields[1].offset);
	if (*duration_ns <= *time_ns - to_ns)
		return false;
	row[type->fields[2].offset] |= *time_ns > to_ns;
	*duration_ns -= EXCHANGE(*time_ns, to_ns) - to_ns;
	for (const struct event_field *field = type->fields; field < type->fields + type->field_count; field++)
		if (field->kind == KIND_I64 && strstr(field->name, "_ns"))
			*(int64_t *)(row + field->offset) = MIN(*(int64_t *)(row + field->offset), *duration_ns);
	return true;
}

// These two can be kept for one thread, and have the stack of another.
static void drop_stranger_stack(enum event_id id, void *copy)
{
	struct switch_event *change = copy;
	struct wakeup_event *wakeup = copy;
	if (id == EVENT_switch && !change->prev)
		change->stack = 0;
	if (id == EVENT_wakeup && !wakeup->thread && wakeup->context == CONTEXT_THREAD)
		wakeup->stack = 0;
}

static void redact_text(struct copier *copier, struct string *text)
{
	copier->text.count = 0;
	if (copier->id == EVENT_event && text->length)
		fields_add_disguised(&copier->text, *text, &copier->disguises);
	*text = string_in(&copier->text);
}

static void copy_event(void *context, const void *event)
{
	struct copier *copier = context;
	const struct event_type *type = &event_types[copier->id];
	char *row = memcpy(copier->row, event, type->size);
	if ((copier->threads && !is_chosen(copier, row)) ||
	    (copier->options->to_ns && !cut_at_end(type, row, copier->options->to_ns)))
		return;
	for (size_t i = 0; i < type->field_count; i++) {
		const struct event_field *field = &type->fields[i];
		void *value = row + field->offset;
		uint32_t *id = value;
		bool is_thread;
		if (copier->id == EVENT_event && field->offset == offsetof(struct event_event, subject))
			copier->treatments[i] = redaction_of_subject(copier->model, event);
		if (field->kind == KIND_STRING)
			*id = copy_string(copier, copier->treatments[i], model_string(copier->model, *id));
		else if (field->kind == KIND_TEXT && copier->options->redacts)
			redact_text(copier, value);
		else if (is_task(copier->id, field->kind, &is_thread))
			*id = copy_task(copier, is_thread, *id);
	}
	if (copier->threads)
		drop_stranger_stack(copier->id, row);
	trace_writer_add(copier->writer, copier->id, row);
}

static bool copy_type(struct copier *copier, enum event_id id, struct error *err)
{
	const struct event_type *type = &event_types[id];
	SCOPED(mem) void *row = copier->row = mem_alloc(type->size);
	copier->id = id;
	for (size_t i = 0; i < type->field_count; i++)
		copier->treatments[i] = redaction_of_field(type, &type->fields[i]);
	if (id == EVENT_symbol)
		copy_names(copier);
	if (id == EVENT_string || id == EVENT_symbol || id == EVENT_naming)
		return true;
	return model_each(copier->model, id, id == EVENT_fact ? copy_fact : copy_event, copier, err) &&
	       trace_writer_check(copier->writer, err);
}

static void copier_cleanup(struct copier *copier)
{
	trace_writer_cleanup(&copier->writer);
	disguises_cleanup(&copier->disguises);
	idmap_cleanup(&copier->strings);
	free(copier->threads);
	free(copier->processes);
	buffer_cleanup(&copier->text);
}

bool export_copy(struct model *model, const struct copy_options *options, int fd, struct error *err)
{
	VEC_FOR(chunk, &model->trace->chunks)
		if (trace_chunk_id(chunk) < 0)
			return fail(err,
			            "the trace has %.64s events, which this release cannot copy: upgrade wholetrace",
			            chunk->type->name);
	SCOPED(copier)
	struct copier copier = {model, options,
	                        .threads = renumber(options->tasks->threads, model->threads.count, THREAD_IDLE + 1),
	                        .processes = renumber(options->tasks->processes, model->processes.count, 1)};
	if (!stacks_load(model, err) || (options->redacts && !redaction_learn(model, &copier.disguises, err)) ||
	    !trace_writer_start(&(struct trace_writer_options){fd, .most_batches = BATCHES_ON_THEIR_WAY},
	                        &copier.writer, err))
		return false;
	for (enum event_id id = 0; id < EVENT_COUNT; id++)
		if (!copy_type(&copier, id, err))
			return false;
	VEC_FOR(damage, &model->trace->damage) {
		uint32_t affects = trace_damage_affects(damage);
		TRACE_ADD(copier.writer, lost, damage->from_ns, MAX(damage->to_ns - damage->from_ns, 0), -1,
		          affects ? damage->row_count : 0, affects, trace_writer_string(copier.writer, "damaged file"));
	}
	if (options->redacts)
		trace_writer_fact(copier.writer, "redacted", "1");
	// Events that were left out may have been the last.
	if (!model->trace->row_counts[EVENT_checkpoint] || !model->trace->finished)
		TRACE_ADD(copier.writer, checkpoint, .time_ns = model->end_ns);
	return trace_writer_finish(copier.writer, err);
}
