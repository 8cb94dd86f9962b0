#include "report/export/sink.h"

#include <zlib.h>

#include "base/decimal.h"

enum {
	PIECE_BYTES = 64 << 10,
	GZIP_WINDOW = 16 + MAX_WBITS,
	QUICK_LEVEL = 3,
	MEMORY_LEVEL = 8
};

struct sink sink_over(int fd, bool compresses)
{
	struct sink sink = {.file.fd = fd, .deflater = compresses ? mem_zalloc(sizeof(z_stream)) : NULL};
	if (compresses &&
	    deflateInit2(sink.deflater, QUICK_LEVEL, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		mem_checked(NULL);
	return sink;
}

static void pass_on(struct sink *sink, int flush)
{
	size_t size = EXCHANGE(sink->pending.count, 0);
	z_stream *stream = sink->deflater;
	if (!stream) {
		output_write(&sink->file, sink->pending.items, size);
		return;
	}
	stream->next_in = (Bytef *)sink->pending.items;
	stream->avail_in = size;
	do {
		Bytef piece[PIECE_BYTES];
		stream->next_out = piece;
		stream->avail_out = sizeof(piece);
		deflate(stream, flush);
		output_write(&sink->file, piece, sizeof(piece) - stream->avail_out);
	} while (!stream->avail_out);
}

void sink_drain(struct sink *sink)
{
	if (sink->pending.count >= PIECE_BYTES)
		pass_on(sink, Z_NO_FLUSH);
}

bool sink_finish(struct sink *sink, struct error *err)
{
	pass_on(sink, Z_FINISH);
	return output_finish(&sink->file, err);
}

void sink_cleanup(struct sink *sink)
{
	if (sink->deflater)
		deflateEnd(sink->deflater);
	free(sink->deflater);
	buffer_cleanup(&sink->pending);
	output_cleanup(&sink->file);
}

void sink_add_text(struct sink *sink, const char *before, struct string text)
{
	buffer_add_text(&sink->pending, before);
	text_add_value(&sink->pending, text.text ? text : string_of(""), SYNTAX_JSON);
}

void sink_add_integer(struct sink *sink, const char *before, int64_t number)
{
	struct buffer *out = &sink->pending;
	buffer_add_text(out, before);
	buffer_add(out, "-", number < 0);
	vec_reserve(out, DECIMAL_MOST_BYTES);
	out->count =
	        put_decimal(out->items + out->count, number < 0 ? -(uint64_t)number : (uint64_t)number) - out->items;
}
