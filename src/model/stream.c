#include "model/stream.h"

#include <pthread.h>

enum {
	BLOCKS_AHEAD = 8
};

struct stream {
	const struct model *model;
	const struct event_type *type;
	VEC(const struct trace_chunk *) chunks;
	struct trace_decoder *decoder;
	struct block blocks[BLOCKS_AHEAD];
	struct trace_decoder *text_decoders[BLOCKS_AHEAD]; // each holds the bytes of its block's one TEXT field
	struct error err;
	bool threaded;
	pthread_t thread;

	pthread_mutex_t lock; // guards the rest
	pthread_cond_t changed;
	size_t decoded, taken; // the reader is using block `taken - 1`
	bool failed, closing;
};

static void check_times(const struct model *model, int64_t *times, uint32_t count)
{
	uint64_t outside = 0, end_ns = model->end_ns;
	for (uint32_t i = 0; i < count; i++)
		outside |= (uint64_t)times[i] | (end_ns - times[i]);
	for (uint32_t i = 0; outside >> 63 && i < count; i++)
		times[i] = model_time(model, times[i]);
}

static void check_ids(uint32_t *ids, uint32_t count, uint32_t limit)
{
	for (uint32_t i = 0; i < count; i++)
		ids[i] = ids[i] < limit ? ids[i] : 0;
}

static void check_labels(uint8_t *values, uint32_t count, enum field_kind kind)
{
	uint8_t limit = 1;
	while (field_label(kind, limit))
		limit++;
	for (uint32_t i = 0; i < count; i++)
		values[i] = values[i] < limit ? values[i] : 0;
}

static void check_cpus(uint16_t *cpus, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		cpus[i] = MIN(cpus[i], STREAM_LAST_CPU);
}

static void check_field(const struct model *model, const struct event_field *field, void *values, uint32_t count)
{
	if (field->kind == KIND_TIME)
		check_times(model, values, count);
	else if (field->kind == KIND_THREAD)
		check_ids(values, count, model->threads.count);
	else if (field->kind == KIND_PROCESS)
		check_ids(values, count, model->processes.count);
	else if (field_label(field->kind, 1))
		check_labels(values, count, field->kind);
	else if (field->kind == KIND_U16 && !strcmp(field->name, "cpu"))
		check_cpus(values, count);
}

static bool decode_block(struct stream *stream, size_t index)
{
	const struct trace_chunk *chunk = stream->chunks.items[index];
	struct block *block = &stream->blocks[index % BLOCKS_AHEAD];
	block->count = chunk->row_count;
	for (unsigned i = 0; i < stream->type->field_count; i++) {
		const struct event_field *field = &stream->type->fields[i];
		void *values = block->fields[field->offset];
		if (!values)
			continue;
		struct trace_decoder **decoder =
		        field->kind == KIND_TEXT ? &stream->text_decoders[index % BLOCKS_AHEAD] : &stream->decoder;
		if (!*decoder)
			*decoder = trace_decoder_create();
		if (!trace_decode_field(*decoder, chunk, field->offset, values, &stream->err))
			return false;
		check_field(stream->model, field, values, block->count);
	}
	return true;
}

static void *decode_ahead(void *argument)
{
	struct stream *stream = argument;
	pthread_mutex_lock(&stream->lock);
	while (!stream->closing && !stream->failed && stream->decoded < stream->chunks.count) {
		if (stream->decoded + 1 >= stream->taken + BLOCKS_AHEAD) {
			pthread_cond_wait(&stream->changed, &stream->lock);
			continue;
		}
		pthread_mutex_unlock(&stream->lock);
		bool decoded = decode_block(stream, stream->decoded);
		pthread_mutex_lock(&stream->lock);
		stream->decoded += decoded;
		stream->failed = !decoded;
		pthread_cond_signal(&stream->changed);
	}
	pthread_mutex_unlock(&stream->lock);
	return NULL;
}

static void allocate_blocks(struct stream *stream, field_set fields, size_t most_rows)
{
	for (size_t i = 0; i < MIN(stream->chunks.count, BLOCKS_AHEAD); i++) {
		for (unsigned j = 0; j < stream->type->field_count; j++) {
			const struct event_field *field = &stream->type->fields[j];
			if (fields >> field->offset & 1)
				stream->blocks[i].fields[field->offset] =
				        mem_alloc(most_rows * field_kinds[field->kind].size);
		}
	}
}

struct stream *stream_open(const struct model *model, enum event_id id, field_set fields, struct range range)
{
	struct stream *stream = mem_zalloc(sizeof(*stream));
	stream->model = model;
	stream->type = &event_types[id];
	pthread_mutex_init(&stream->lock, NULL);
	pthread_cond_init(&stream->changed, NULL);

	range = model_range(model, range);
	size_t most_rows = 0;
	VEC_FOR(chunk, &model->trace->chunks) {
		if (chunk->type == stream->type && chunk->row_count &&
		    model_time(model, chunk->last_ns) >= range.from_ns &&
		    model_time(model, chunk->first_ns) < range.to_ns) {
			vec_push(&stream->chunks, chunk);
			most_rows = MAX(most_rows, chunk->row_count);
		}
	}
	allocate_blocks(stream, fields, most_rows);
	stream->threaded = stream->chunks.count > 2 && !pthread_create(&stream->thread, NULL, decode_ahead, stream);
	return stream;
}

static bool await_block(struct stream *stream)
{
	pthread_mutex_lock(&stream->lock);
	while (stream->decoded == stream->taken && !stream->failed)
		pthread_cond_wait(&stream->changed, &stream->lock);
	bool ready = stream->decoded > stream->taken;
	stream->taken += ready;
	// Waking the decoder for several blocks at a time saves context switches.
	if (stream->decoded - stream->taken <= BLOCKS_AHEAD / 2)
		pthread_cond_signal(&stream->changed);
	pthread_mutex_unlock(&stream->lock);
	return ready;
}

const struct block *stream_next(struct stream *stream)
{
	if (stream->taken == stream->chunks.count)
		return NULL;
	if (!stream->threaded && !stream->failed) {
		stream->failed = !decode_block(stream, stream->decoded);
		stream->decoded += !stream->failed;
	}
	return await_block(stream) ? &stream->blocks[(stream->taken - 1) % BLOCKS_AHEAD] : NULL;
}

bool stream_finish(const struct stream *stream, struct error *err)
{
	if (stream->failed)
		*err = stream->err;
	return !stream->failed;
}

void stream_close(struct stream *stream)
{
	if (stream->threaded) {
		pthread_mutex_lock(&stream->lock);
		stream->closing = true;
		pthread_cond_signal(&stream->changed);
		pthread_mutex_unlock(&stream->lock);
		pthread_join(stream->thread, NULL);
	}
	for (unsigned i = 0; i < BLOCKS_AHEAD; i++) {
		for (unsigned offset = 0; offset < STREAM_MOST_EVENT_BYTES; offset++)
			free(stream->blocks[i].fields[offset]);
		trace_decoder_cleanup(&stream->text_decoders[i]);
	}
	pthread_cond_destroy(&stream->changed);
	pthread_mutex_destroy(&stream->lock);
	trace_decoder_cleanup(&stream->decoder);
	vec_free(&stream->chunks);
	free(stream);
}
