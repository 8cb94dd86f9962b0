#include "support/fuzz_model.h"

#include "base/cursor.h"
#include "support/unit.h"
#include "trace/writer.h"

// Most values take one byte and are small, so that events often refer to each other.
static uint64_t take_value(struct cursor *in)
{
	uint8_t byte = cursor_u8(in);
	return byte == UINT8_MAX ? cursor_u64(in) : byte < 192 ? byte % 12 : byte;
}

void fuzz_add_event(struct trace_writer *writer, struct cursor *in)
{
	enum event_id id = cursor_u8(in) % EVENT_COUNT;
	if (id == EVENT_string) {
		trace_writer_string(writer, cursor_string(in));
		return;
	}
	const struct event_type *type = &event_types[id];
	SCOPED(mem) uint8_t *event = mem_zalloc(type->size);
	for (const struct event_field *field = type->fields; field < type->fields + type->field_count; field++) {
		uint64_t value = take_value(in);
		if (field->kind != KIND_TEXT)
			memcpy(event + field->offset, &value, field_kinds[field->kind].size);
	}
	trace_writer_add(writer, id, event);
}

struct model *fuzz_model(const uint8_t *data, size_t size)
{
	struct cursor in = cursor_over(data, size);
	struct range range = {cursor_u8(&in) % 8};
	range.to_ns = range.from_ns ? range.from_ns + 3 : 0;
	bool finished = cursor_u8(&in) % 4;

	SCOPED(fd) int fd = memory_file(NULL, 0);
	SCOPED(trace_writer) struct trace_writer *writer = NULL;
	struct error err;
	if (!trace_writer_create(fd, &writer, &err))
		abort();
	while (in.left)
		fuzz_add_event(writer, &in);
	if (!trace_writer_finish(writer, &err) || (!finished && ftruncate(fd, lseek(fd, 0, SEEK_END) - 1)))
		abort();

	SCOPED(mem) char *path = mem_printf("/proc/self/fd/%d", fd);
	struct model *model;
	return model_open(path, &(struct model_options){range}, &model, &err) ? model : NULL;
}
