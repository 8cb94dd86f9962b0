#include "record/spans.h"

#include "trace/span.h"

#define WITHHELD_NS INT64_MAX

static struct span *slot_at(const struct span_pool *pool, uint32_t slot)
{
	return (struct span *)(pool->slots.items + (slot - 1) * pool->slot_bytes);
}

void *span_begin(struct spans *spans, enum event_id id, uint64_t key, size_t size_bytes, int64_t start_ns)
{
	struct span_pool *pool = &spans->pools[id];
	uint32_t *slot = idmap_slot(&pool->by_key, key);
	if (!pool->slot_bytes) {
		// The first slot is a blank one to copy.
		pool->slot_bytes = size_bytes;
		vec_extend_to(&pool->slots, size_bytes);
		event_clear(&event_types[id], slot_at(pool, 1));
	}
	if (!*slot && pool->spare.count) {
		*slot = pool->spare.items[--pool->spare.count];
	} else if (!*slot) {
		vec_extend_to(&pool->slots, pool->slots.count + size_bytes);
		*slot = pool->slots.count / size_bytes;
	}
	struct span *span = memcpy(slot_at(pool, *slot), slot_at(pool, 1), size_bytes);
	span->time_ns = start_ns;
	return span;
}

void *span_find(const struct spans *spans, enum event_id id, uint64_t key)
{
	uint32_t slot = idmap_get(&spans->pools[id].by_key, key);
	return slot ? slot_at(&spans->pools[id], slot) : NULL;
}

static void write_span(struct span *span, enum event_id id, int64_t end_ns, bool unfinished,
                       struct trace_writer *writer)
{
	int64_t start_ns = EXCHANGE(span->time_ns, end_ns);
	span->duration_ns = end_ns - start_ns;
	span->unfinished = unfinished;
	trace_writer_add(writer, id, span);
	span->time_ns = start_ns;
}

void span_end(struct spans *spans, enum event_id id, uint64_t key, int64_t end_ns, struct trace_writer *writer)
{
	struct span *span = span_find(spans, id, key);
	if (span)
		write_span(span, id, end_ns, false, writer);
	span_drop(spans, id, key);
}

void span_drop(struct spans *spans, enum event_id id, uint64_t key)
{
	struct span_pool *pool = &spans->pools[id];
	uint32_t slot = idmap_get(&pool->by_key, key);
	if (slot)
		vec_push(&pool->spare, slot);
	idmap_remove(&pool->by_key, key);
}

void spans_each(const struct spans *spans, enum event_id id, void (*visit)(void *context, uint64_t key, void *span),
                void *context)
{
	const struct span_pool *pool = &spans->pools[id];
	for (size_t i = 0; i < pool->by_key.capacity; i++)
		if (pool->by_key.entries[i].id)
			visit(context, pool->by_key.entries[i].key, slot_at(pool, pool->by_key.entries[i].id));
}

// An open span has no use for its duration.
void span_withhold(void *span, bool is_withheld)
{
	((struct span *)span)->duration_ns = is_withheld ? WITHHELD_NS : UNKNOWN_I64;
}

bool span_is_withheld(const void *span)
{
	return ((const struct span *)span)->duration_ns == WITHHELD_NS;
}

struct ending {
	enum event_id id;
	int64_t end_ns;
	struct trace_writer *writer;
};

static void write_unfinished(void *context, uint64_t key, void *span)
{
	(void)key;
	const struct ending *ending = context;
	if (!span_is_withheld(span))
		write_span(span, ending->id, ending->end_ns, true, ending->writer);
}

void spans_write_open(const struct spans *spans, int64_t end_ns, struct trace_writer *writer)
{
	for (enum event_id id = 0; id < EVENT_COUNT; id++)
		spans_each(spans, id, write_unfinished, &(struct ending){id, end_ns, writer});
}

void spans_cleanup(struct spans *spans)
{
	for (struct span_pool *pool = spans->pools; pool < spans->pools + EVENT_COUNT; pool++) {
		idmap_cleanup(&pool->by_key);
		vec_free(&pool->slots);
		vec_free(&pool->spare);
	}
}
