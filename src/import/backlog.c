#include "import/backlog.h"

#define FARTHEST_NS (1LL << 61)

struct place {
	int64_t time_ns;
	size_t offset;
};

static int64_t bounded(int64_t time_ns)
{
	return MIN(MAX(time_ns, -FARTHEST_NS), FARTHEST_NS);
}

void backlog_reach(struct backlog *backlog, int64_t time_ns)
{
	time_ns = bounded(time_ns);
	bool had_times = EXCHANGE(backlog->has_times, true);
	backlog->first_ns = had_times ? MIN(backlog->first_ns, time_ns) : time_ns;
	backlog->last_ns = had_times ? MAX(backlog->last_ns, time_ns) : time_ns;
}

void backlog_add(struct backlog *backlog, enum event_id id, const void *event)
{
	const struct event_type *type = &event_types[id];
	struct buffer *rows = &backlog->rows[id];
	buffer_add(rows, event, type->size);
	char *row = rows->items + rows->count - type->size;
	int64_t *time_ns = (int64_t *)row;
	if (*time_ns != BACKLOG_ALREADY)
		backlog_reach(backlog, *time_ns = bounded(*time_ns));
	for (const struct event_field *field = type->fields; field < type->fields + type->field_count; field++) {
		struct string *text = (struct string *)(row + field->offset);
		if (field->kind == KIND_TEXT && text->length)
			text->text = arena_text(&backlog->texts, text->text, text->length);
		else if (field->kind == KIND_LENGTH && *time_ns != BACKLOG_ALREADY)
			backlog_reach(backlog, *time_ns - bounded(MAX(*(int64_t *)(row + field->offset), 0)));
	}
}

static int compare_places(const void *left, const void *right)
{
	const struct place *a = left, *b = right;
	return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->offset, b->offset);
}

static void write_type(struct backlog *backlog, enum event_id id, struct trace_writer *writer)
{
	SCOPED(buffer) struct buffer rows = EXCHANGE(backlog->rows[id], (struct buffer){0});
	SCOPED(vec) VEC(struct place) places = {0};
	bool is_sorted = true;
	for (size_t offset = 0; offset < rows.count; offset += event_types[id].size) {
		int64_t *time_ns = (int64_t *)(rows.items + offset);
		*time_ns = MAX(*time_ns, backlog->first_ns) - backlog->first_ns;
		is_sorted &= !offset || places.items[places.count - 1].time_ns <= *time_ns;
		vec_push(&places, (struct place){*time_ns, offset});
	}
	if (!is_sorted)
		vec_sort(&places, compare_places);
	VEC_FOR(place, &places)
		trace_writer_add(writer, id, rows.items + place->offset);
}

void backlog_write(struct backlog *backlog, struct trace_writer *writer)
{
	for (enum event_id id = 0; id < EVENT_COUNT; id++)
		write_type(backlog, id, writer);
	TRACE_ADD(writer, checkpoint, .time_ns = backlog->last_ns - backlog->first_ns);
}

void backlog_cleanup(struct backlog *backlog)
{
	for (enum event_id id = 0; id < EVENT_COUNT; id++)
		buffer_cleanup(&backlog->rows[id]);
	arena_cleanup(&backlog->texts);
}
