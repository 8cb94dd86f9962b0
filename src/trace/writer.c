#include "trace/writer.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/file.h"
#include "trace/column.h"
#include "trace/format.h"
#include "trace/schema.h"

// Enough for some seconds of a stalled disk at a million events a second; beyond it, adding waits.
enum {
	MOST_BATCHES = 256
};

// The events of a stretch of time. Each type becomes one chunk, in the order of EVENTS, which puts definitions first.
struct batch {
	struct batch *next;
	struct buffer rows[EVENT_COUNT];
	uint32_t row_counts[EVENT_COUNT];
	size_t text_bytes;
	struct arena text;
};

struct trace_writer {
	struct batch *filling;
	struct strings
	        strings; // for a long one, a zero byte and its hash, so that memory does not grow with its length
	uint64_t event_count;
	bool finished;

	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct batch *queue, **queue_end, *spare;
	size_t batch_count;
	bool closing;

	// The writing thread's.
	int fd;
	struct column_encoder encoder;
	struct buffer out, column, text;
	atomic_int os_code;
	atomic_uint_least64_t size_bytes;
};

static size_t begin_chunk(struct buffer *out)
{
	buffer_add(out, &(struct chunk_header){0}, sizeof(struct chunk_header));
	return out->count;
}

static void end_chunk(struct buffer *out, size_t payload_start, struct chunk_header header)
{
	memcpy(header.marker, CHUNK_MARKER, sizeof(header.marker));
	header.payload_bytes = out->count - payload_start;
	header.payload_checksum = XXH3_64bits(out->items + payload_start, header.payload_bytes);
	header.header_checksum = chunk_header_checksum(&header);
	memcpy(out->items + payload_start - sizeof(header), &header, sizeof(header));
}

static void add_schema_chunk(struct buffer *out, uint16_t type)
{
	size_t start = begin_chunk(out);
	schema_encode(out);
	end_chunk(out, start, (struct chunk_header){.type = type});
}

static void encode_text(struct trace_writer *writer, const char *first, size_t stride, size_t count)
{
	writer->text.count = 0;
	for (size_t i = 0; i < count; i++) {
		const struct string *string = (const void *)(first + i * stride);
		buffer_add(&writer->text, string->text, string->length);
	}
	column_encode(&writer->encoder, first + offsetof(struct string, length), sizeof(size_t), stride, count,
	              &writer->column);
	block_encode(&writer->encoder, writer->text.items, writer->text.count, &writer->column);
}

static void add_event_chunk(struct trace_writer *writer, const char *rows, struct chunk_header header)
{
	const struct event_type *type = &event_types[header.type];
	size_t start = begin_chunk(&writer->out);
	for (const struct event_field *field = type->fields; field < type->fields + type->field_count; field++) {
		writer->column.count = 0;
		if (field->kind == KIND_TEXT)
			encode_text(writer, rows + field->offset, type->size, header.row_count);
		else
			column_encode(&writer->encoder, rows + field->offset, field_kinds[field->kind].size, type->size,
			              header.row_count, &writer->column);
		buffer_add_uleb(&writer->out, writer->column.count);
		buffer_add(&writer->out, writer->column.items, writer->column.count);
	}
	if (type->fields[0].kind == KIND_TIME) {
		int64_t first_ns = INT64_MAX, last_ns = 0;
		for (size_t i = 0; i < header.row_count; i++) {
			int64_t time_ns = MAX(*(const int64_t *)(rows + i * type->size), 0);
			first_ns = MIN(first_ns, time_ns);
			last_ns = MAX(last_ns, time_ns);
		}
		header.first_ns = first_ns;
		header.last_ns = last_ns;
	}
	end_chunk(&writer->out, start, header);
}

// After one failure nothing more is written, so that the file has no hole.
static void write_out(struct trace_writer *writer)
{
	if (!writer->os_code && !file_write(writer->fd, writer->out.items, writer->out.count))
		writer->os_code = errno;
	if (!writer->os_code)
		writer->size_bytes += writer->out.count;
	writer->out.count = 0;
}

static void write_batch(struct trace_writer *writer, struct batch *batch)
{
	int last = EVENT_COUNT - 1;
	while (last > 0 && !batch->row_counts[last])
		last--;
	for (int id = 0; id <= last; id++) {
		struct chunk_header header = {
		        .type = id, .flags = id == last ? FLAG_ENDS_BATCH : 0, .row_count = batch->row_counts[id]};
		if (header.row_count)
			add_event_chunk(writer, batch->rows[id].items, header);
		batch->rows[id].count = batch->row_counts[id] = 0;
	}
	batch->text_bytes = 0;
	arena_cleanup(&batch->text);
	write_out(writer);
}

static void *write_batches(void *argument)
{
	struct trace_writer *writer = argument;
	pthread_mutex_lock(&writer->lock);
	while (writer->queue || !writer->closing) {
		struct batch *batch = writer->queue;
		if (!batch) {
			pthread_cond_wait(&writer->changed, &writer->lock);
			continue;
		}
		writer->queue = batch->next;
		if (!writer->queue)
			writer->queue_end = &writer->queue;
		pthread_mutex_unlock(&writer->lock);
		write_batch(writer, batch);
		pthread_mutex_lock(&writer->lock);
		batch->next = EXCHANGE(writer->spare, batch);
		pthread_cond_broadcast(&writer->changed);
	}
	pthread_mutex_unlock(&writer->lock);
	return NULL;
}

static void hand_over(struct trace_writer *writer)
{
	pthread_mutex_lock(&writer->lock);
	writer->filling->next = NULL;
	*writer->queue_end = writer->filling;
	writer->queue_end = &writer->filling->next;
	pthread_cond_broadcast(&writer->changed);
	while (!writer->spare && writer->batch_count >= MOST_BATCHES)
		pthread_cond_wait(&writer->changed, &writer->lock);
	if (writer->spare) {
		writer->filling = EXCHANGE(writer->spare, writer->spare->next);
	} else {
		writer->filling = mem_zalloc(sizeof(struct batch));
		writer->batch_count++;
	}
	pthread_mutex_unlock(&writer->lock);
}

static bool check_writes(const struct trace_writer *writer, struct error *err)
{
	errno = writer->os_code;
	return !errno || fail_os(err, "writing the trace");
}

bool trace_writer_create(int fd, struct trace_writer **writer_out, struct error *err)
{
	SCOPED(trace_writer) struct trace_writer *writer = mem_zalloc(sizeof(*writer));
	writer->fd = fd;
	writer->filling = mem_zalloc(sizeof(struct batch));
	writer->queue_end = &writer->queue;
	writer->encoder.zstd = mem_checked(ZSTD_createCCtx());
	writer->finished = true; // until there is a thread to stop
	pthread_mutex_init(&writer->lock, NULL);
	pthread_cond_init(&writer->changed, NULL);

	struct file_header header = {.version = FORMAT_VERSION, .version_inverted = ~(uint32_t)FORMAT_VERSION};
	memcpy(header.magic, FILE_MAGIC, sizeof(header.magic));
	buffer_add(&writer->out, &header, sizeof(header));
	add_schema_chunk(&writer->out, TYPE_SCHEMA);
	write_out(writer);
	if (!check_writes(writer, err))
		return false;
	errno = pthread_create(&writer->thread, NULL, write_batches, writer);
	if (errno)
		return fail_os(err, "starting the thread that writes the trace");
	writer->finished = false;
	*writer_out = MOVE(writer);
	return true;
}

void trace_writer_add(struct trace_writer *writer, enum event_id id, const void *event)
{
	struct batch *batch = writer->filling;
	buffer_add(&batch->rows[id], event, event_types[id].size);
	writer->event_count += event_types[id].counted;
	if (++batch->row_counts[id] == CHUNK_MOST_ROWS)
		hand_over(writer);
}

static uint32_t intern(struct trace_writer *writer, const char *text, size_t length)
{
	enum {
		LONG_BYTES = 64
	};
	if (length < LONG_BYTES)
		return strings_intern(&writer->strings, text, length);
	// The address is a seed that no traced program knows.
	XXH128_hash_t hash = XXH3_128bits_withSeed(text, length, (uintptr_t)writer);
	char key[1 + sizeof(hash)] = "";
	memcpy(key + 1, &hash, sizeof(hash));
	return strings_intern(&writer->strings, key, sizeof(key));
}

uint32_t trace_writer_string(struct trace_writer *writer, const char *text)
{
	if (!text)
		return 0;
	size_t length = strnlen(text, TRACE_LONGEST_STRING);
	size_t known = writer->strings.all.count;
	uint32_t id = intern(writer, text, length);
	if (id <= known)
		return id;
	if (writer->filling->text_bytes + length > CHUNK_MOST_TEXT_BYTES)
		hand_over(writer);
	writer->filling->text_bytes += length;
	TRACE_ADD(writer, string, .id = id, .text = {arena_text(&writer->filling->text, text, length), length});
	return id;
}

bool trace_writer_flush(struct trace_writer *writer, struct error *err)
{
	hand_over(writer);
	return check_writes(writer, err);
}

static void stop_thread(struct trace_writer *writer)
{
	if (EXCHANGE(writer->finished, true))
		return;
	pthread_mutex_lock(&writer->lock);
	writer->closing = true;
	pthread_cond_broadcast(&writer->changed);
	pthread_mutex_unlock(&writer->lock);
	pthread_join(writer->thread, NULL);
}

bool trace_writer_finish(struct trace_writer *writer, struct error *err)
{
	hand_over(writer);
	stop_thread(writer);
	add_schema_chunk(&writer->out, TYPE_CLOSING);
	write_out(writer);
	return check_writes(writer, err);
}

uint64_t trace_writer_event_count(const struct trace_writer *writer)
{
	return writer->event_count;
}

uint64_t trace_writer_size_bytes(const struct trace_writer *writer)
{
	return writer->size_bytes;
}

void trace_writer_free(struct trace_writer *writer)
{
	stop_thread(writer);
	writer->filling->next = writer->spare;
	for (struct batch *batch = writer->filling; batch; free(EXCHANGE(batch, batch->next))) {
		for (int id = 0; id < EVENT_COUNT; id++)
			buffer_cleanup(&batch->rows[id]);
		arena_cleanup(&batch->text);
	}
	ZSTD_freeCCtx(writer->encoder.zstd);
	buffer_cleanup(&writer->encoder.packed);
	buffer_cleanup(&writer->out);
	buffer_cleanup(&writer->column);
	buffer_cleanup(&writer->text);
	strings_cleanup(&writer->strings);
	free(writer);
}
