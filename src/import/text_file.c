#include "import/text_file.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/encoding.h"
#include "base/parse.h"
#include "base/unpacked.h"

enum {
	HEAD_BYTES = 1 << 20,
	PIECE_BYTES = 4 << 20,
	MOST_GIBIBYTES = 16,
	GZIP_WINDOW = 16 + MAX_WBITS
};

struct taker {
	bool (*take)(void *context, const char *text, size_t size);
	void *context;
	bool has_begun;
};

enum outcome {
	WHOLE,
	REFUSED,
	DAMAGED,
	TOO_LARGE
};

static bool give(struct taker *taker, struct cursor text)
{
	if (!EXCHANGE(taker->has_begun, true) && bytes_start_with(text, "\xef\xbb\xbf"))
		cursor_take(&text, 3);
	return !text.left || taker->take(taker->context, (const char *)text.at, text.left);
}

static void inflater_cleanup(z_stream *stream)
{
	inflateEnd(stream);
}

static enum outcome give_inflated(struct taker *taker, struct cursor bytes)
{
	SCOPED(inflater) z_stream stream = {0};
	SCOPED(mem) uint8_t *piece = mem_alloc(PIECE_BYTES);
	int status = inflateInit2(&stream, GZIP_WINDOW);
	uint64_t most_bytes = MIN(unpacked_most_bytes(bytes.left), (uint64_t)MOST_GIBIBYTES << 30);
	for (uint64_t total_bytes = 0; status == Z_OK;) {
		stream.next_in = bytes.at;
		stream.avail_in = MIN(bytes.left, UINT_MAX);
		stream.next_out = piece;
		stream.avail_out = PIECE_BYTES;
		status = inflate(&stream, Z_NO_FLUSH);
		cursor_take(&bytes, stream.next_in - bytes.at);
		if (!give(taker, cursor_over(piece, stream.next_out - piece)))
			return REFUSED;
		if ((total_bytes += stream.next_out - piece) > most_bytes)
			return TOO_LARGE;
		if (status == Z_STREAM_END && bytes_start_with(bytes, "\x1f\x8b"))
			status = inflateReset(&stream);
	}
	return status == Z_STREAM_END ? WHOLE : DAMAGED;
}

static enum outcome give_all(struct taker *taker, struct cursor bytes)
{
	if (bytes_start_with(bytes, "\x1f\x8b"))
		return give_inflated(taker, bytes);
	SCOPED(buffer) struct buffer decoded = {0};
	if (bytes_start_with(bytes, "\xff\xfe") || bytes_start_with(bytes, "\xfe\xff")) {
		if (!encoding_to_utf8(bytes.at, bytes.left & ~1UL, &decoded, &(struct error){0}))
			return DAMAGED;
		bytes = cursor_over(decoded.items, decoded.count);
	}
	return give(taker, bytes) ? WHOLE : REFUSED;
}

static bool add_to_head(void *context, const char *text, size_t size)
{
	struct buffer *head = context;
	buffer_add(head, text, MIN(size, HEAD_BYTES - head->count));
	return head->count < HEAD_BYTES;
}

void text_file_head(struct cursor head, struct buffer *out)
{
	give_all(&(struct taker){add_to_head, out}, head);
}

bool text_file_each(struct import *import, bool (*take)(void *context, const char *text, size_t size), void *context)
{
	enum outcome outcome = give_all(&(struct taker){take, context}, import->bytes);
	if (outcome == DAMAGED)
		import_warn(import, "the file is cut short or damaged: only what comes before that is shown");
	if (outcome == TOO_LARGE)
		import_warn(import,
		            "the file unpacks to more than " UNPACKED_LIMIT_TEXT
		            ", or %d GiB: only that much is shown, unless you unpack it first",
		            MOST_GIBIBYTES);
	return outcome == WHOLE;
}
