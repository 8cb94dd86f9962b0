#include "report/event_lines.h"

#include "base/decimal.h"
#include "report/piece.h"

enum {
	COPY_BYTES = 32, // the size of a piece
	NAME_WIDTH = 8,
};

// The values that are written out beforehand, for each id. After these come the enumerations, by kind.
enum label_set {
	THREAD_WHOLE,
	THREAD_PROCESS,
	THREAD_PID,
	THREAD_NAME,
	THREAD_TID,
	PROCESS_WHOLE,
	PROCESS_NAME,
	PROCESS_PID,
	BINARY_NAME,
	FIRST_ENUMERATION,
	LABEL_SET_COUNT = FIRST_ENUMERATION + KIND_COUNT,
	NO_LABELS
};

struct labels {
	VEC(struct string) by_id; // entry 0 also stands for ids beyond the end
	size_t longest;
};

enum operation {
	PUT_U16,
	PUT_U32,
	PUT_U64,
	PUT_LABEL_8,
	PUT_LABEL_32,
	PUT_STACK,
	PUT_OTHER,
};

struct step {
	struct string before; // the punctuation, and the field's name
	enum operation operation;
	enum field_kind kind;
	uint16_t offset;
	uint32_t column;
	const struct labels *labels;
};

struct plan {
	const struct event_type *type;
	VEC(struct step) steps;
	struct string name, after; // what follows the time, and the last field
	size_t most_bytes;         // of a line, without its stacks and PUT_OTHER values
};

struct event_lines {
	const struct model *model;
	enum format format;
	enum syntax syntax;
	bool stacks;
	struct arena arena;
	struct strings columns;
	struct labels labels[LABEL_SET_COUNT];
	VEC(struct plan) plans;
	VEC(struct event_source) sources;
};

static struct value id_value(int32_t id)
{
	return value_integer(id < 0 ? MISSING : id);
}

// In text, quotes show where a value with spaces ends.
static void add_value(const struct event_lines *lines, struct buffer *out, struct value value)
{
	bool quoted = lines->format == FORMAT_TEXT && value.kind == VALUE_TEXT && memchr(value.text, ' ', value.length);
	buffer_add(out, "\"", quoted);
	cell_add_exact(out, lines->model, value, lines->syntax);
	buffer_add(out, "\"", quoted);
}

static void add_label(const struct event_lines *lines, enum label_set set, uint32_t id, struct buffer *out)
{
	const struct model *model = lines->model;
	const struct thread *thread = model_thread(model, id);
	const struct process *process = model_process(model, set < PROCESS_WHOLE ? thread->process : id);
	struct value value;
	if (set == THREAD_WHOLE || set == THREAD_NAME)
		value = value_text(id == THREAD_IDLE ? string_of("idle") : model_text(model, thread->name));
	else if (set == THREAD_PROCESS || set == PROCESS_WHOLE || set == PROCESS_NAME)
		value = value_text(model_text(model, process->name));
	else if (set == THREAD_PID || set == PROCESS_PID)
		value = id_value(process->pid);
	else if (set == THREAD_TID)
		value = id_value(thread->tid);
	else if (set == BINARY_NAME)
		value = value_text(model_text(model, model_binary(model, id)->name));
	else
		value = value_text(string_of(field_label(set - FIRST_ENUMERATION, id)));
	add_value(lines, out, value);
	if (set == THREAD_WHOLE && id != THREAD_IDLE && thread->tid >= 0 && process->pid >= 0 &&
	    process->pid != thread->tid)
		buffer_printf(out, "[%d/%d]", process->pid, thread->tid);
	else if (set == THREAD_WHOLE && id != THREAD_IDLE && thread->tid >= 0)
		buffer_printf(out, "[%d]", thread->tid);
	else if (set == PROCESS_WHOLE && process->pid >= 0)
		buffer_printf(out, "[%d]", process->pid);
}

static const struct labels *make_labels(struct event_lines *lines, enum label_set set)
{
	const struct model *model = lines->model;
	size_t count = set < PROCESS_WHOLE  ? MAX(model->threads.count, THREAD_IDLE + 1U)
	               : set < BINARY_NAME  ? model->processes.count
	               : set == BINARY_NAME ? model->binaries.count
	                                    : UINT8_MAX + 1;
	struct labels *labels = &lines->labels[set];
	SCOPED(buffer) struct buffer text = {0};
	while (labels->by_id.count < count) {
		add_label(lines, set, labels->by_id.count, &text);
		labels->longest = MAX(labels->longest, text.count);
		vec_push(&labels->by_id, piece_keep(&lines->arena, &text, COPY_BYTES));
	}
	return labels;
}

static enum operation choose_operation(enum field_kind kind, enum label_set set)
{
	if (set != NO_LABELS)
		return set >= FIRST_ENUMERATION ? PUT_LABEL_8 : PUT_LABEL_32;
	switch (kind) {
	case KIND_U16:
		return PUT_U16;
	case KIND_U32:
	case KIND_ID:
		return PUT_U32;
	case KIND_U64:
	case KIND_TIME:
		return PUT_U64;
	case KIND_STACK:
		return PUT_STACK;
	default:
		return PUT_OTHER;
	}
}

static uint32_t find_column(struct event_lines *lines, const char *name)
{
	return strings_intern(&lines->columns, name, strlen(name));
}

// Adds a step for the column `name` + `suffix`, unless an earlier field gave it.
static void add_step(struct event_lines *lines, struct plan *plan, const struct event_field *field, const char *name,
                     const char *suffix, enum label_set set)
{
	SCOPED(mem) char *whole_name = mem_printf("%s%s", name, suffix);
	uint32_t column = find_column(lines, whole_name);
	VEC_FOR(step, &plan->steps)
		if (step->column == column)
			return;
	vec_push(&plan->steps, (struct step){.operation = choose_operation(field->kind, set),
	                                     .kind = field->kind,
	                                     .offset = field->offset,
	                                     .column = column,
	                                     .labels = set == NO_LABELS ? NULL : make_labels(lines, set)});
}

// For scripts, a thread or process is several columns, named as in the tables.
static void add_field(struct event_lines *lines, struct plan *plan, const struct event_field *field)
{
	bool is_thread = field->kind == KIND_THREAD, is_process = field->kind == KIND_PROCESS;
	if (!strcmp(field->name, "identity")) // of use only for merging
		return;
	bool is_subject = !strcmp(field->name, is_thread ? "thread" : "process");
	SCOPED(mem) char *prefix = is_subject ? mem_strdup("") : mem_printf("%s_", field->name);
	if ((is_thread || is_process) && lines->format == FORMAT_TEXT) {
		add_step(lines, plan, field, field->name, "", is_thread ? THREAD_WHOLE : PROCESS_WHOLE);
	} else if (is_thread) {
		add_step(lines, plan, field, prefix, "process", THREAD_PROCESS);
		add_step(lines, plan, field, prefix, "pid", THREAD_PID);
		add_step(lines, plan, field, field->name, "", THREAD_NAME);
		add_step(lines, plan, field, prefix, "tid", THREAD_TID);
	} else if (is_process) {
		add_step(lines, plan, field, field->name, "", PROCESS_NAME);
		add_step(lines, plan, field, prefix, "pid", PROCESS_PID);
	} else if (field->kind == KIND_BINARY) {
		add_step(lines, plan, field, field->name, "", BINARY_NAME);
	} else if (field_label(field->kind, 1)) {
		add_step(lines, plan, field, field->name, "", FIRST_ENUMERATION + field->kind);
	} else if (field->kind != KIND_STACK || lines->stacks) {
		add_step(lines, plan, field, field->name, "", NO_LABELS);
	}
}

static int compare_columns(const void *a, const void *b)
{
	return COMPARE(((const struct step *)a)->column, ((const struct step *)b)->column);
}

// The time is column 1 and the first step; the event's name is column 2.
static void add_event_name(const struct event_lines *lines, const struct plan *plan, struct buffer *text)
{
	static const char *const before[] = {
	        [FORMAT_TEXT] = " ", [FORMAT_CSV] = ",", [FORMAT_JSON] = ",\"event\":", [FORMAT_XML] = "\" event=\""};
	buffer_add_text(text, before[lines->format]);
	size_t start = text->count;
	text_add_value(text, string_of(plan->type->name), lines->syntax);
	if (lines->format == FORMAT_TEXT && text->count - start < NAME_WIDTH)
		text_add_spaces(text, NAME_WIDTH - (text->count - start));
}

static void add_commas(struct buffer *text, uint32_t *column, uint32_t next_column)
{
	for (; *column < next_column; ++*column)
		buffer_add_char(text, ',');
}

static void punctuate(struct event_lines *lines, struct plan *plan)
{
	if (lines->format == FORMAT_CSV)
		vec_sort(&plan->steps, compare_columns);
	SCOPED(buffer) struct buffer text = {0};
	uint32_t column = 2;
	VEC_FOR(step, &plan->steps) {
		bool first = step == plan->steps.items;
		struct string name = strings_get(&lines->columns, step->column);
		if (lines->format == FORMAT_CSV) {
			add_commas(&text, &column, step->column);
		} else if (lines->format == FORMAT_JSON) {
			buffer_add_text(&text, first ? ",\n{" : ",");
			text_add_value(&text, name, SYNTAX_JSON);
			buffer_add_char(&text, ':');
		} else if (lines->format == FORMAT_XML) {
			buffer_add_text(&text, first ? "<row " : "\" ");
			cell_add_attribute_name(&text, name);
			buffer_add_text(&text, "=\"");
		} else if (!first) {
			buffer_add_char(&text, ' ');
			text_escape(&text, name, SYNTAX_TERMINAL);
			buffer_add_char(&text, '=');
		}
		step->before = piece_keep(&lines->arena, &text, COPY_BYTES);
		plan->most_bytes += step->before.length + (step->labels ? step->labels->longest : DECIMAL_MOST_BYTES);
	}
	add_event_name(lines, plan, &text);
	plan->name = piece_keep(&lines->arena, &text, COPY_BYTES);
	if (lines->format == FORMAT_CSV)
		add_commas(&text, &column, lines->columns.all.count);
	buffer_add_text(&text, lines->format == FORMAT_JSON ? "}" : lines->format == FORMAT_XML ? "\"/>\n" : "\n");
	plan->after = piece_keep(&lines->arena, &text, COPY_BYTES);
	plan->most_bytes += plan->name.length + plan->after.length + COPY_BYTES;
}

static void add_plan(struct event_lines *lines, const struct event_type *type)
{
	VEC_FOR(plan, &lines->plans)
		if (plan->type == type)
			return;
	if (!event_type_is_ordered(type))
		return;
	struct plan plan = {type};
	add_step(lines, &plan, type->fields, "time_ns", "", NO_LABELS);
	for (size_t i = 1; i < type->field_count; i++)
		if (strcmp(type->fields[i].name, "event") != 0)
			add_field(lines, &plan, &type->fields[i]);
	vec_push(&lines->plans, plan);
}

struct event_lines *event_lines_create(const struct model *model, enum format format, bool stacks)
{
	struct event_lines *lines = mem_alloc(sizeof(*lines));
	*lines = (struct event_lines){model, format, output_syntax(format), stacks};
	static const char *const first_columns[] = {"time_ns", "event", "cpu", "process", "pid", "thread", "tid"};
	for (size_t i = 0; i < COUNT_OF(first_columns); i++)
		find_column(lines, first_columns[i]);
	for (int id = 0; id < EVENT_COUNT; id++)
		if (model->trace->row_counts[id])
			add_plan(lines, &event_types[id]);
	VEC_FOR(chunk, &model->trace->chunks)
		add_plan(lines, chunk->type);
	VEC_FOR(plan, &lines->plans) {
		punctuate(lines, plan);
		vec_push(&lines->sources, (struct event_source){plan->type, plan});
	}
	return lines;
}

void event_lines_free(struct event_lines *lines)
{
	VEC_FOR(plan, &lines->plans)
		vec_free(&plan->steps);
	for (size_t set = 0; set < LABEL_SET_COUNT; set++)
		vec_free(&lines->labels[set].by_id);
	vec_free(&lines->plans);
	vec_free(&lines->sources);
	strings_cleanup(&lines->columns);
	arena_cleanup(&lines->arena);
	free(lines);
}

const struct event_source *event_lines_sources(const struct event_lines *lines, size_t *count_out)
{
	*count_out = lines->sources.count;
	return lines->sources.items;
}

void event_lines_add_header(const struct event_lines *lines, struct buffer *out)
{
	for (size_t i = 0; i < lines->columns.all.count; i++) {
		text_add_value(out, lines->columns.all.items[i], SYNTAX_CSV);
		buffer_add_char(out, i + 1 < lines->columns.all.count ? ',' : '\n');
	}
}

static struct value path_value(uint32_t path)
{
	return (struct value){.kind = path ? VALUE_STACK : VALUE_NULL, .integer = path};
}

static struct value read_other(const struct model *model, enum field_kind kind, const void *field)
{
	switch (kind) {
	case KIND_I32:
		return value_integer(*(const int32_t *)field == -1 ? MISSING : *(const int32_t *)field);
	case KIND_I64:
	case KIND_LENGTH:
		return value_integer(*(const int64_t *)field);
	case KIND_FLAG:
		return value_integer(*(const uint8_t *)field);
	case KIND_ADDRESS:
		return (struct value){.kind = VALUE_ADDRESS, .integer = *(const int64_t *)field};
	case KIND_TEXT:
		return value_text(*(const struct string *)field);
	case KIND_STRING:
		return value_text(model_text(model, model_string(model, *(const uint32_t *)field)));
	default:
		return value_integer(*(const uint32_t *)field);
	}
}

static bool omits_unknown(const struct event_lines *lines)
{
	return lines->format == FORMAT_TEXT || lines->format == FORMAT_XML;
}

// For the values whose length has no bound. Leaves room for the rest of the line.
static char *put_unbounded(const struct event_lines *lines, const struct plan *plan, const struct step *step,
                           const void *field, struct event_page *page, const char *at)
{
	size_t start = page->text.count = at - page->text.items;
	if (step->operation == PUT_STACK)
		cell_add_cached(&page->text, &page->stacks, lines->model, path_value(*(const uint32_t *)field),
		                lines->syntax);
	else
		add_value(lines, &page->text, read_other(lines->model, step->kind, field));
	if (page->text.count == start && omits_unknown(lines))
		page->text.count -= step->before.length;
	vec_reserve(&page->text, plan->most_bytes);
	return page->text.items + page->text.count;
}

static inline char *put_label(char *at, const struct step *step, uint32_t id, bool omits)
{
	struct string label = step->labels->by_id.items[id < step->labels->by_id.count ? id : 0];
	return !label.length && omits ? at - step->before.length : put_piece(at, label, COPY_BYTES);
}

static void add_line(const struct event_lines *lines, const struct plan *plan, const char *event,
                     struct event_page *page)
{
	bool is_text = lines->format == FORMAT_TEXT, omits = omits_unknown(lines);
	const struct step *step = plan->steps.items, *end = step + plan->steps.count;
	vec_reserve(&page->text, plan->most_bytes);
	char *at = put_piece(page->text.items + page->text.count, step->before, COPY_BYTES);
	uint64_t time_ns = *(const uint64_t *)event;
	at = put_piece(is_text ? put_seconds(at, time_ns) : put_decimal(at, time_ns), plan->name, COPY_BYTES);
	while (++step < end) {
		const void *field = event + step->offset;
		at = put_piece(at, step->before, COPY_BYTES);
		if (step->operation == PUT_LABEL_32)
			at = put_label(at, step, *(const uint32_t *)field, omits);
		else if (step->operation == PUT_LABEL_8)
			at = put_label(at, step, *(const uint8_t *)field, omits);
		else if (step->operation == PUT_U16)
			at = put_small_decimal(at, *(const uint16_t *)field);
		else if (step->operation == PUT_U32)
			at = put_decimal(at, *(const uint32_t *)field);
		else if (step->operation == PUT_U64)
			at = put_decimal(at, *(const uint64_t *)field);
		else
			at = put_unbounded(lines, plan, step, field, page, at);
	}
	page->text.count = put_piece(at, plan->after, COPY_BYTES) - page->text.items;
}

size_t event_lines_add(const struct event_lines *lines, const struct ordered_event *events, size_t count,
                       struct event_page *page, size_t full_bytes)
{
	size_t done = 0;
	for (; done < count && page->text.count < full_bytes; done++)
		add_line(lines, events[done].context, events[done].event, page);
	return done;
}
