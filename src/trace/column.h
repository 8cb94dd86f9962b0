// One field of one chunk, as bytes. Private to src/trace.
//
// Numbers become small (the distance from the least, or from the one before), and are then split into byte planes that
// are compressed one by one. Each plane so gets an entropy table of its own, and decoding is a few straight loops.
#pragma once

#include <zstd.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "trace/reader.h"

struct column_encoder {
	ZSTD_CCtx *zstd;
	struct buffer packed;
	uint64_t values[CHUNK_MOST_ROWS + 1];
	uint8_t plane[CHUNK_MOST_ROWS];
};

struct column_decoder {
	ZSTD_DCtx *zstd;
	uint8_t plane[CHUNK_MOST_ROWS];
};

// Appends `count` unsigned numbers of `width` bytes, which lie `stride` bytes apart.
void column_encode(struct column_encoder *encoder, const void *first, size_t width, size_t stride, size_t count,
                   struct buffer *out);

// Reads `count` numbers into an array of `width` bytes each.
bool column_decode(struct column_decoder *decoder, struct cursor *in, size_t width, size_t count, void *values_out);

void block_encode(struct column_encoder *encoder, const void *bytes, size_t size, struct buffer *out);
bool block_decode(struct column_decoder *decoder, struct cursor *in, size_t size, void *bytes_out);
