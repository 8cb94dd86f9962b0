#include "import/backlog.h"

#include "trace/text_fields.h"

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
	if (!rows->count)
		backlog->text_fields[id] = text_fields_of(type);
	buffer_add(rows, event, type->size);
	char *row = rows->items + rows->count - type->size;
	int64_t *time_ns = (int64_t *)row;
	if (*time_ns != BACKLOG_ALREADY)
		backlog_reach(backlog, *time_ns = bounded(*time_ns));
	if (*time_ns != BACKLOG_ALREADY && type->fields[1].kind == KIND_LENGTH)
		backlog_reach(backlog, *time_ns - bounded(MAX(*(int64_t *)(row + type->fields[1].offset), 0)));
	for (uint64_t left = backlog->text_fields[id]; left; left &= left - 1) {
		struct string *text = (struct string *)(row + type->fields[__builtin_ctzll(left)].offset);
		if (text->length)
			text->text = arena_text(&backlog->texts, text->text, text->length);
	}
}

static int compare_places(const void *left, const void *right)
{
	const struct place *a = left, *b = right;
	return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->offset, b->offset);
}

static int64_t *time_at(const struct buffer *rows, size_t offset)
{
	return (int64_t *)(rows->items + offset);
}

void backlog_sort(struct backlog *backlog, enum event_id id)
{
	struct buffer *rows = &backlog->rows[id];
	size_t size = event_types[id].size, offset = size;
	while (offset < rows->count && *time_at(rows, offset - size) <= *time_at(rows, offset))
		offset += size;
	if (offset >= rows->count)
		return;
	SCOPED(vec) VEC(struct place) places = {0};
	for (offset = 0; offset < rows->count; offset += size)
		vec_push(&places, (struct place){*time_at(rows, offset), offset});
	vec_sort(&places, compare_places);
	SCOPED(buffer) struct buffer unsorted = EXCHANGE(*rows, (struct buffer){0});
	vec_reserve(rows, unsorted.count);
	VEC_FOR(place, &places)
		buffer_add(rows, unsorted.items + place->offset, size);
}

static void write_type(struct backlog *backlog, enum event_id id, struct trace_writer *writer)
{
	struct buffer *rows = &backlog->rows[id];
	for (size_t offset = 0; offset < rows->count; offset += event_types[id].size)
		*time_at(rows, offset) = MAX(*time_at(rows, offset), backlog->first_ns) - backlog->first_ns;
	backlog_sort(backlog, id);
	for (size_t offset = 0; offset < rows->count; offset += event_types[id].size)
		trace_writer_add(writer, id, rows->items + offset);
	buffer_cleanup(rows);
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
