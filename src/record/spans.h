// Events that have begun and not yet ended. Each is its event's struct, which starts with SPAN_FIELDS, and perhaps more
// that only its source knows. While it is open, its `time_ns` is its start.
//
// They are kept here, rather than by their sources, so that a trace which ends or is saved shows what was under way.
#pragma once

#include "base/buffer.h"
#include "base/idmap.h"
#include "trace/writer.h"

struct spans {
	struct span_pool {
		struct idmap by_key; // a slot's index plus 1
		struct buffer slots;
		VEC(uint32_t) spare;
		size_t slot_bytes;
	} pools[EVENT_COUNT];
};

// Opens a span whose fields are all unknown, in place of any with the same key. `size_bytes` is the same for each span
// of a type. The result of this and of span_find lasts until the type's next span_begin.
void *span_begin(struct spans *spans, enum event_id id, uint64_t key, size_t size_bytes, int64_t start_ns);

// NULL if there is none.
void *span_find(const struct spans *spans, enum event_id id, uint64_t key);

// Each does nothing if there is none. The first writes it.
void span_end(struct spans *spans, enum event_id id, uint64_t key, int64_t end_ns, struct trace_writer *writer);
void span_drop(struct spans *spans, enum event_id id, uint64_t key);

// `visit` may change the span, but not begin, end or drop any.
void spans_each(const struct spans *spans, enum event_id id, void (*visit)(void *context, uint64_t key, void *span),
                void *context);

// Keeps an open span out of spans_write_open, or lets it in again.
void span_withhold(void *span, bool is_withheld);
bool span_is_withheld(const void *span);

// Writes each as unfinished, and keeps it.
void spans_write_open(const struct spans *spans, int64_t end_ns, struct trace_writer *writer);

void spans_cleanup(struct spans *spans);
