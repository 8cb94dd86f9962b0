#include "record/command_line.h"

#include "base/shell.h"

uint32_t command_line_string(struct trace_writer *writer, const char *arguments, size_t size, bool whole)
{
	// A program that sets its own title pads it with zeros.
	while (size > 2 && !arguments[size - 1] && !arguments[size - 2] && !arguments[size - 3])
		size--;
	if (!size)
		return 0;
	SCOPED(buffer) struct buffer line = {0};
	for (size_t at = 0; at < size;) {
		size_t length = strnlen(arguments + at, size - at);
		shell_add_word(&line, (struct string){arguments + at, length});
		at += length + 1;
	}
	if (!whole)
		buffer_add_text(&line, "…");
	return trace_writer_string(writer, buffer_text(&line));
}
