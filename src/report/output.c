#include "report/output.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/file.h"

enum {
	DRAIN_BYTES = 64 << 10
};

// The terminal's own palette, so that they suit both light and dark themes.
static const char *const ink_codes[] = {
        [INK_STRONG] = "\033[1m", [INK_FAINT] = "\033[2m", [INK_KERNEL] = "\033[36m",
        [INK_HOT] = "\033[31m",   [INK_WARM] = "\033[33m", [INK_COMMAND] = "\033[32m",
};

size_t output_fitted(struct output *out, enum ink ink, struct string escaped, size_t width, enum cut cut)
{
	bool coloured = out->colour && ink != INK_PLAIN && escaped.length;
	if (coloured)
		buffer_add_text(&out->pending, ink_codes[ink]);
	size_t used = text_add_fitted(&out->pending, escaped, width, cut);
	if (coloured)
		buffer_add_text(&out->pending, "\033[0m");
	out->column += used;
	return used;
}

static size_t room_left(const struct output *out)
{
	return out->width - MIN(out->column, out->width);
}

void output_text(struct output *out, enum ink ink, struct string text)
{
	SCOPED(buffer) struct buffer escaped = {0};
	text_escape(&escaped, text, SYNTAX_TERMINAL);
	output_fitted(out, ink, string_in(&escaped), room_left(out), CUT_END);
}

#define FORMAT_ARGUMENTS(format) \
	({ \
		va_list args; \
		va_start(args, format); \
		char *formatted; \
		int length = vasprintf(&formatted, format, args); \
		va_end(args); \
		(char *)mem_checked(length < 0 ? NULL : formatted); \
	})

void output_printf(struct output *out, enum ink ink, const char *format, ...)
{
	SCOPED(mem) char *text = FORMAT_ARGUMENTS(format);
	output_text(out, ink, string_of(text));
}

void output_spaces(struct output *out, size_t count)
{
	count = MIN(count, room_left(out));
	text_add_spaces(&out->pending, count);
	out->column += count;
}

void output_end_line(struct output *out)
{
	while (out->pending.count && out->pending.items[out->pending.count - 1] == ' ')
		out->pending.count--;
	buffer_add_char(&out->pending, '\n');
	out->column = 0;
	out->line_count++;
	output_drain(out);
}

void output_command(struct output *out, struct string command)
{
	size_t width = EXCHANGE(out->width, WIDTH_UNLIMITED);
	output_text(out, INK_COMMAND, command);
	output_end_line(out);
	out->width = width;
}

void output_paragraph(struct output *out, enum ink ink, const char *format, ...)
{
	SCOPED(mem) char *text = FORMAT_ARGUMENTS(format);
	for (const char *at = text; *at; at += strspn(at, " ")) {
		output_spaces(out, out->margin - MIN(out->margin, out->column));
		size_t length = strlen(at);
		if (length > room_left(out)) {
			const char *space = memrchr(at, ' ', room_left(out) + 1);
			length = space && space > at ? (size_t)(space - at) : 1 + strcspn(at + 1, " ");
		}
		output_text(out, ink, (struct string){at, length});
		output_end_line(out);
		at += length;
	}
}

static void write_bytes(struct output *out, const void *bytes, size_t size)
{
	if (!out->write_errno && !file_write(out->fd, bytes, size))
		out->write_errno = errno;
}

void output_write(struct output *out, const void *bytes, size_t size)
{
	write_bytes(out, out->pending.items, EXCHANGE(out->pending.count, 0));
	write_bytes(out, bytes, size);
}

void output_drain(struct output *out)
{
	if (out->pending.count >= DRAIN_BYTES)
		output_write(out, NULL, 0);
}

bool output_finish(struct output *out, struct error *err)
{
	output_write(out, NULL, 0);
	errno = out->write_errno;
	return !errno || errno == EPIPE || fail_os(err, "writing the output");
}
