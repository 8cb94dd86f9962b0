// Arbitrary events, through the writer, to every column of every table.
#include "base/cursor.h"
#include "query/tree.h"
#include "support/answers.h"
#include "trace/writer.h"

// Most values take one byte and are small, so that events often refer to each other.
static uint64_t take_value(struct cursor *in)
{
	uint8_t byte = cursor_u8(in);
	return byte == UINT8_MAX ? cursor_u64(in) : byte < 192 ? byte % 12 : byte;
}

static void add_event(struct trace_writer *writer, struct cursor *in)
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
		memcpy(event + field->offset, &value, field_kinds[field->kind].size);
	}
	trace_writer_add(writer, id, event);
}

static void query_table(struct model *model, const struct table_decl *decl, struct range range)
{
	struct selection from = {decl->name, range};
	free(pivot_answer(model, &(struct pivot){from, decl->view.group, decl->view.measures}));
	free(pivot_answer(model, &(struct pivot){from, .sort = decl->view.listed}));
	free(pivot_answer(model, &(struct pivot){from, "*"}));
	for (enum tree_shape shape = 0; shape <= TREE_FUNCTIONS; shape++) {
		SCOPED(tree) struct tree *tree = NULL;
		struct error err;
		tree_build(model, &(struct tree_query){from, .group = "pid", .shape = shape, "[unknown]"}, &tree, &err);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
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
		add_event(writer, &in);
	if (!trace_writer_finish(writer, &err) || (!finished && ftruncate(fd, lseek(fd, 0, SEEK_END) - 1)))
		abort();

	SCOPED(mem) char *path = mem_printf("/proc/self/fd/%d", fd);
	SCOPED(model) struct model *model = NULL;
	if (model_open(path, &(struct model_options){range}, &model, &err))
		for (size_t i = 0; i < table_decl_count; i++)
			query_table(model, table_decls[i], range);
	return 0;
}
