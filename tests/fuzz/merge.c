// Merges traces of arbitrary events, directly and as the segments of a damaged circular file, and reads the result.
#include "trace/merge.h"

#include "support/fuzz_model.h"
#include "support/unit.h"
#include "trace/circle.h"
#include "trace/segments.h"
#include "trace/start_time.h"

enum {
	INPUTS = 3
};

static void write_segment(struct circle_part part, struct cursor in)
{
	struct error err;
	SCOPED(trace_writer) struct trace_writer *writer = NULL;
	if (!trace_writer_start(&(struct trace_writer_options){.write = circle_write, .context = &part}, &writer, &err))
		abort();
	uint8_t settings = cursor_u8(&in);
	trace_writer_fact(writer, "recording", settings & 16 ? "a" : "b");
	trace_writer_string(writer, "not recorded by any merged trace");
	start_time_write(writer, settings % 16, -1);
	while (in.left)
		fuzz_add_event(writer, &in);
	trace_writer_finish(writer, &err);
}

static void merge_and_read(const struct segment_set *set, const struct merge_options *options)
{
	struct error err;
	SCOPED(fd) int fd = memory_file(NULL, 0);
	if (!trace_merge(set->sources.items, set->sources.count, options, fd, &(struct merge_result){0}, &err))
		return;
	SCOPED(mem) char *path = mem_printf("/proc/self/fd/%d", fd);
	SCOPED(trace) struct trace *trace = NULL;
	if (!trace_open(path, &trace, &err) || !trace->finished || trace->damage.count)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct error err;
	SCOPED(circle_segments) struct circle_segments raw = {0};
	circle_read(data, size, &raw);

	struct cursor in = cursor_over(data, size);
	struct merge_options options = {cursor_u8(&in) % 16};
	options.to_ns = cursor_u8(&in) % 32;
	size_t damaged = cursor_u16(&in);
	SCOPED(fd) int fd = memory_file(NULL, 0);
	SCOPED(circle) struct circle *circle = NULL;
	if (!circle_create(fd, 1 << 20, &circle, &err))
		abort();
	for (size_t i = 0; i < INPUTS; i++)
		write_segment((struct circle_part){circle, i}, cursor_split(&in, in.left / (INPUTS - i)));

	SCOPED(mem) uint8_t *bytes = circle_copy(circle, fd, &size);
	if (damaged < size)
		bytes[damaged] ^= 1;
	SCOPED(segment_set) struct segment_set set = {0};
	if (segment_set_add_circle(&set, bytes, size, UINT64_MAX, &err))
		merge_and_read(&set, &options);
	return 0;
}
