// The fast way through a frequent event: chunk after chunk, as arrays of just the fields asked for, which a thread of
// the stream's own decodes ahead. Times, threads and enumerations come checked against the model; stacks do not.
#pragma once

#include <stddef.h>

#include "model/model.h"

enum {
	STREAM_MOST_EVENT_BYTES = 128,
	STREAM_LAST_CPU = UINT16_MAX - 1 // leaves a 16-bit code for an unknown CPU
};

struct block {
	uint32_t count;
	void *fields[STREAM_MOST_EVENT_BYTES]; // by offset in the event's struct; NULL unless asked for
};

typedef __uint128_t field_set;

#define FIELD_BIT(event, field) ((field_set)1 << offsetof(struct event##_event, field))
#define BLOCK_FIELD(block, event, field) \
	((const __typeof__(((struct event##_event *)0)->field) *)(block)->fields[offsetof(struct event##_event, field)])

struct stream;

// `fields` is a set of FIELD_BITs. Chunks that lie wholly outside the range are skipped.
struct stream *stream_open(const struct model *model, enum event_id id, field_set fields, struct range range);

// The next block, which is never empty and lasts until the next call; NULL at the end or after a failure.
const struct block *stream_next(struct stream *stream);

// Once stream_next has given NULL, whether that was the end.
bool stream_finish(const struct stream *stream, struct error *err);

void stream_close(struct stream *stream);
DEFINE_CLEANUP(stream, stream_close)
