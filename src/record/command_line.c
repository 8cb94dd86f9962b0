#include "record/command_line.h"

#include <ctype.h>

#include "base/buffer.h"

static bool is_plain(const char *argument, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		unsigned char byte = argument[i];
		if (byte < 0x80 && !isalnum(byte) && !strchr("%+,-./:=@_", byte))
			return false;
	}
	return length;
}

static void add_argument(struct buffer *line, const char *argument, size_t length)
{
	if (is_plain(argument, length)) {
		buffer_add(line, argument, length);
		return;
	}
	buffer_add_char(line, '\'');
	for (size_t i = 0; i < length; i++) {
		if (argument[i] == '\'')
			buffer_add_text(line, "'\\'");
		buffer_add_char(line, argument[i]);
	}
	buffer_add_char(line, '\'');
}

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
		if (at)
			buffer_add_char(&line, ' ');
		add_argument(&line, arguments + at, length);
		at += length + 1;
	}
	if (!whole)
		buffer_add_text(&line, "…");
	return trace_writer_string(writer, buffer_text(&line));
}
