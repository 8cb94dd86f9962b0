#include "report/dumper_plans.h"

#include "report/fields.h"
#include "report/piece.h"

static int width_of(const struct dumper_cell *cell)
{
	bool is_number = cell->shape == DUMPER_NUMBER || cell->shape == DUMPER_MICROSECONDS;
	int width = MAX(cell->width, (int)strnlen(cell->heading, COPY_BYTES - 2));
	return cell->shape == DUMPER_HEX ? MIN(width, 18) : is_number || cell->width ? width : 0;
}

static void compile(struct dumper_lines *lines, struct plan *plan)
{
	SCOPED(buffer) struct buffer text = {0};
	field_add_text(&text, string_of(plan->row.name), NAME_WIDTH);
	plan->name = piece_keep(&lines->arena, &text, COPY_BYTES);
	struct dumper_cell time = {"TimeStamp", TIME_WIDTH, DUMPER_MICROSECONDS, 0, sizeof(int64_t)};
	vec_push(&plan->steps, (struct step){time});
	for (const struct dumper_cell *cell = plan->row.cells;; cell++) {
		if (cell->heading && cell->shape == DUMPER_FIXED) {
			buffer_printf(&text, ", %*s", (int)strlen(cell->heading), cell->fixed);
			continue;
		}
		buffer_add(&text, "\n", !cell->heading);
		plan->most_bytes += text.count + NUMBER_BYTES;
		plan->steps.items[plan->steps.count - 1].after = piece_keep(&lines->arena, &text, COPY_BYTES);
		if (!cell->heading)
			break;
		vec_push(&plan->steps, (struct step){*cell});
		plan->steps.items[plan->steps.count - 1].cell.width = width_of(cell);
	}
	const struct strings *pool = &lines->model->strings;
	size_t count = 0;
	for (const char *word = plan->row.words; word && *word; word += strspn(word, " ")) {
		size_t length = strcspn(word, " ");
		count += (plan->words[count] = strings_find(pool, word, length)) != 0;
		word += length;
	}
	plan->also = plan->row.also ? strings_find(pool, plan->row.also, strlen(plan->row.also)) : 0;
}

static enum dumper_shape shape_of(enum field_kind kind)
{
	switch (kind) {
	case KIND_ADDRESS:
		return DUMPER_HEX;
	case KIND_TEXT:
		return DUMPER_TEXT;
	case KIND_STRING:
		return DUMPER_STRING;
	case KIND_PROCESS:
		return DUMPER_PROCESS;
	case KIND_THREAD:
		return DUMPER_TID;
	case KIND_STACK:
		return DUMPER_FUNCTION;
	default:
		return field_label(kind, 1) ? DUMPER_LABEL : DUMPER_NUMBER;
	}
}

static struct plan plan_own_fields(struct dumper_lines *lines, const struct event_type *type)
{
	SCOPED(buffer) struct buffer name = {0};
	buffer_printf(&name, DUMPER_OWN_PREFIX "%s", type->name);
	struct plan plan = {{piece_keep(&lines->arena, &name, COPY_BYTES).text}};
	for (const struct event_field *field = type->fields + 1; field < type->fields + type->field_count; field++) {
		struct dumper_cell cell = {field->name,   field->kind == KIND_ADDRESS ? 18 : 0, shape_of(field->kind),
		                           field->offset, field_kinds[field->kind].size,        .kind = field->kind};
		if (field->kind == KIND_THREAD && !strcmp(field->name, "thread")) {
			vec_push(&plan.cells, (struct dumper_cell){PROCESS_HEADING, PROCESS_WIDTH,
			                                           DUMPER_THREAD_PROCESS, cell.offset, cell.size});
			cell.heading = "ThreadID";
			cell.width = TIME_WIDTH;
			plan.row.thread_offset = field->offset;
		}
		if (field->kind == KIND_STACK && plan.row.thread_offset && !strcmp(field->name, "stack"))
			plan.row.stack_offset = field->offset;
		else
			vec_push(&plan.cells, cell);
	}
	vec_push(&plan.cells, (struct dumper_cell){0});
	plan.row.cells = plan.cells.items;
	return plan;
}

static void add_group(struct dumper_lines *lines, const struct event_type *type, bool at_start)
{
	VEC_FOR(group, &lines->groups)
		if (group->type == type && group->at_start == at_start)
			return;
	if (!event_type_is_ordered(type))
		return;
	struct group group = {type, at_start};
	for (const struct dumper_row *row = dumper_rows; row->name; row++)
		if (&event_types[row->event] == type && row->at_start == at_start)
			vec_push(&group.plans, (struct plan){*row});
	if (!at_start)
		vec_push(&group.plans, plan_own_fields(lines, type));
	VEC_FOR(plan, &group.plans)
		compile(lines, plan);
	if (group.plans.count)
		vec_push(&lines->groups, group);
}

struct dumper_lines *dumper_lines_create(const struct model *model, bool one_line_stacks)
{
	struct dumper_lines *lines = mem_alloc(sizeof(*lines));
	*lines = (struct dumper_lines){model, one_line_stacks};
	for (int id = 0; id < EVENT_COUNT; id++) {
		// A switch shows the priorities that were seen at it.
		if (id == EVENT_switch && model->trace->row_counts[EVENT_priority])
			add_group(lines, &event_types[EVENT_priority], false);
		if (model->trace->row_counts[id]) {
			add_group(lines, &event_types[id], true);
			add_group(lines, &event_types[id], false);
		}
	}
	VEC_FOR(chunk, &model->trace->chunks)
		add_group(lines, chunk->type, false);
	VEC_FOR(group, &lines->groups)
		vec_push(&lines->sources, (struct event_source){group->type, group, group->at_start});
	return lines;
}

void dumper_lines_free(struct dumper_lines *lines)
{
	VEC_FOR(group, &lines->groups) {
		VEC_FOR(plan, &group->plans) {
			vec_free(&plan->steps);
			vec_free(&plan->cells);
		}
		vec_free(&group->plans);
	}
	vec_free(&lines->groups);
	vec_free(&lines->sources);
	arena_cleanup(&lines->arena);
	free(lines);
}

const struct event_source *dumper_lines_sources(const struct dumper_lines *lines, size_t *count_out)
{
	*count_out = lines->sources.count;
	return lines->sources.items;
}

const struct event_type *dumper_event_type(const struct ordered_event *event)
{
	const struct group *group = event->context;
	return group->at_start ? NULL : group->type;
}

static void add_headings(const struct dumper_row *row, struct buffer *out)
{
	field_add_text(out, string_of(row->name), NAME_WIDTH);
	field_add_text(out, string_of("TimeStamp"), TIME_WIDTH);
	for (const struct dumper_cell *cell = row->cells; cell->heading; cell++)
		field_add_text(out, string_of(cell->heading), cell->fixed ? (int)strlen(cell->fixed) : cell->width);
	buffer_add_char(out, '\n');
}

// Whether some events of a type may be taken by none of xperf's rows.
static bool needs_own_row(const struct group *group)
{
	bool split_by_origin = group->type == &event_types[EVENT_process] || group->type == &event_types[EVENT_mapping];
	for (size_t i = 0; i + 1 < group->plans.count; i++)
		if (!group->plans.items[i].row.when && !group->plans.items[i].row.words)
			return false;
	return !group->at_start && !split_by_origin;
}

void dumper_lines_add_header(const struct dumper_lines *lines, struct buffer *out)
{
	for (const struct dumper_row *row = dumper_rows; row->name; row++)
		if (row == dumper_rows || strcmp(row->name, row[-1].name) != 0)
			add_headings(row, out);
	buffer_printf(out, "%*s,  TimeStamp,   ThreadID, No.,            Address, Image!Function\n", NAME_WIDTH,
	              "Stack");
	VEC_FOR(group, &lines->groups)
		if (needs_own_row(group))
			add_headings(&group->plans.items[group->plans.count - 1].row, out);
}
