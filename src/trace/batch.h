// The events of a stretch of time on their way to the file, and how they become chunks. Private to src/trace.
//
// Each type becomes one chunk, in the order of EVENTS, which puts definitions first.
#pragma once

#include "trace/column.h"
#include "trace/events.h"
#include "trace/format.h"
#include "trace/stencil.h"

// What a TEXT becomes in a batch's rows.
struct kept_text {
	size_t offset, length;
};
_Static_assert(sizeof(struct kept_text) == sizeof(struct string), "it takes the same room");

// Events that follow one another, and have the same row.
struct appearance {
	uint32_t row;
	uint32_t repeat_count; // 0 for the row itself; repeats take their stencils' numbers from `numbers`
};

// The events of one type.
struct batch_part {
	struct buffer rows;
	uint32_t count; // with repeats
	// These are empty until the first repeat, and rows since the last are not listed yet.
	VEC(struct appearance) order;
	VEC(int64_t) times_ns;
	VEC(uint64_t) numbers;
	uint32_t listed_rows;
};

struct batch {
	struct batch *next;
	struct batch_part parts[EVENT_COUNT];
	struct buffer text;
	size_t text_bytes; // with that of repeats
};

// Brings `order` and `times_ns` up to date.
void batch_part_list_rows(struct batch_part *part, size_t row_bytes);

void batch_free(struct batch *batch);

struct batch_encoder;
struct batch_encoder *batch_encoder_create(void);
void batch_encoder_free(struct batch_encoder *encoder);

// Appends the batch's chunks, with `origin_ns` taken off every time, and empties it. Returns how many events it had.
uint64_t batch_encode(struct batch_encoder *encoder, struct batch *batch, int64_t origin_ns, struct buffer *out);

// Appends a chunk of TYPE_SCHEMA or TYPE_CLOSING.
void batch_add_schema_chunk(struct buffer *out, uint16_t type);
