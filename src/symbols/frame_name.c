#include "symbols/frame_name.h"

void frame_name_write(struct trace_writer *writer, uint32_t frame, const struct frame_name *name)
{
	for (uint32_t depth = 0; depth < name->count; depth++) {
		const struct location *location = &name->locations[depth];
		TRACE_ADD(writer, symbol, .frame = frame, .depth = depth,
		          .function = trace_writer_string(writer, location->function),
		          .file = trace_writer_string(writer, location->file), .line = location->line);
	}
}
