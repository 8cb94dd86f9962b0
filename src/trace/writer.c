#include "trace/writer.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/file.h"
#include "trace/batch.h"
#include "trace/text_fields.h"

// Enough for some seconds of a stalled disk at a million events a second; beyond it, adding waits.
enum {
	MOST_BATCHES = 256
};

enum {
	HAS_TEXT = 1,
	IS_TAPPED = 2
};

struct trace_writer {
	struct trace_writer_options options;
	struct batch *filling;
	uint64_t filling_number; // from 1
	uint8_t extra_work[EVENT_COUNT];
	uint64_t text_fields[EVENT_COUNT]; // a bit for each field
	struct trace_tap tap;
	// Unless text is kept, a long one is a zero byte and its hash, so that memory does not grow with its length.
	struct strings strings;
	uint32_t forgotten_strings;
	size_t string_bytes;
	uint64_t event_count, row_count, text_bytes;
	bool finished;

	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct batch *queue, **queue_end, *spare;
	size_t batch_count;
	bool stopping, closing;

	// The writing thread's.
	struct batch_encoder *encoder;
	struct buffer out;
	size_t closing_bytes;
	atomic_int os_code;
	atomic_uint_least64_t size_bytes, written_rows, kept_rows, written_text_bytes;
	atomic_bool is_full, is_closed;
};

// After one failure nothing more is written, so that the file has no hole.
static void write_out(struct trace_writer *writer)
{
	const struct trace_writer_options *options = &writer->options;
	const struct buffer *out = &writer->out;
	if (!writer->os_code && out->count &&
	    !(options->write ? options->write(options->context, out->items, out->count)
	                     : file_write(options->fd, out->items, out->count)))
		writer->os_code = errno;
	if (!writer->os_code)
		writer->size_bytes += writer->out.count;
	writer->out.count = 0;
}

static void write_batch(struct trace_writer *writer, struct batch *batch)
{
	size_t text_bytes = batch->text_bytes;
	uint64_t row_count = batch_encode(writer->encoder, batch, writer->options.origin_ns, &writer->out);
	uint64_t most_bytes = writer->options.most_bytes;
	if (most_bytes && writer->size_bytes + writer->out.count + writer->closing_bytes > most_bytes)
		writer->is_full = true;
	if (writer->is_full)
		writer->out.count = 0;
	else
		writer->kept_rows += row_count;
	write_out(writer);
	writer->written_text_bytes += text_bytes;
	writer->written_rows += row_count;
}

static void *write_batches(void *argument)
{
	struct trace_writer *writer = argument;
	write_out(writer);
	pthread_mutex_lock(&writer->lock);
	while (writer->queue || !writer->stopping) {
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
	if (writer->closing) {
		batch_add_schema_chunk(&writer->out, TYPE_CLOSING);
		write_out(writer);
		writer->is_closed = true;
	}
	return NULL;
}

static void hand_over(struct trace_writer *writer)
{
	writer->filling_number++;
	writer->text_bytes += writer->filling->text_bytes;
	pthread_mutex_lock(&writer->lock);
	writer->filling->next = NULL;
	*writer->queue_end = writer->filling;
	writer->queue_end = &writer->filling->next;
	pthread_cond_broadcast(&writer->changed);
	while (!writer->spare && writer->batch_count >= writer->options.most_batches)
		pthread_cond_wait(&writer->changed, &writer->lock);
	if (writer->spare) {
		writer->filling = EXCHANGE(writer->spare, writer->spare->next);
	} else {
		writer->filling = mem_zalloc(sizeof(struct batch));
		writer->batch_count++;
	}
	pthread_mutex_unlock(&writer->lock);
}

bool trace_writer_check(const struct trace_writer *writer, struct error *err)
{
	errno = writer->os_code;
	return !errno || fail_os(err, "writing the trace");
}

// The file's header waits in `out`.
static struct trace_writer *prepare(const struct trace_writer_options *options)
{
	struct trace_writer *writer = mem_zalloc(sizeof(*writer));
	writer->options = *options;
	writer->options.most_batches = options->most_batches ? options->most_batches : MOST_BATCHES;
	writer->filling = mem_zalloc(sizeof(struct batch));
	writer->queue_end = &writer->queue;
	writer->filling_number = 1;
	writer->encoder = batch_encoder_create();
	writer->finished = true; // until there is a thread to stop
	pthread_mutex_init(&writer->lock, NULL);
	pthread_cond_init(&writer->changed, NULL);
	for (int id = 0; id < EVENT_COUNT; id++) {
		writer->text_fields[id] = text_fields_of(&event_types[id]);
		writer->extra_work[id] = writer->text_fields[id] ? HAS_TEXT : 0;
	}

	struct file_header header = file_header_of(FORMAT_VERSION);
	buffer_add(&writer->out, &header, sizeof(header));
	batch_add_schema_chunk(&writer->out, TYPE_SCHEMA);
	writer->closing_bytes = writer->out.count - sizeof(header);
	return writer;
}

static bool start_thread(struct trace_writer *writer, struct error *err)
{
	errno = pthread_create(&writer->thread, NULL, write_batches, writer);
	writer->finished = errno;
	return !errno || fail_os(err, "starting the thread that writes the trace");
}

bool trace_writer_create(int fd, struct trace_writer **writer_out, struct error *err)
{
	SCOPED(trace_writer) struct trace_writer *writer = prepare(&(struct trace_writer_options){.fd = fd});
	write_out(writer);
	if (!trace_writer_check(writer, err) || !start_thread(writer, err))
		return false;
	*writer_out = MOVE(writer);
	return true;
}

bool trace_writer_start(const struct trace_writer_options *options, struct trace_writer **writer_out, struct error *err)
{
	SCOPED(trace_writer) struct trace_writer *writer = prepare(options);
	if (!start_thread(writer, err))
		return false;
	*writer_out = MOVE(writer);
	return true;
}

static inline void end_row(struct trace_writer *writer, enum event_id id)
{
	writer->event_count += event_types[id].counted;
	writer->row_count++;
	if (++writer->filling->parts[id].count == CHUNK_MOST_ROWS)
		hand_over(writer);
}

static inline bool has_room_for_text(const struct batch *batch)
{
	return batch->text_bytes <= CHUNK_MOST_TEXT_BYTES - TRACE_LONGEST_STRING;
}

// For the row that has just been added.
static inline void keep_texts(struct trace_writer *writer, enum event_id id)
{
	const struct event_type *type = &event_types[id];
	struct batch *batch = writer->filling;
	char *row = batch->parts[id].rows.items + batch->parts[id].rows.count - type->size;
	for (uint64_t left = writer->text_fields[id]; left; left &= left - 1) {
		struct string *text = (void *)(row + type->fields[__builtin_ctzll(left)].offset);
		struct kept_text kept = {batch->text.count, MIN(text->length, TRACE_LONGEST_STRING)};
		buffer_add(&batch->text, text->text, kept.length);
		memcpy(text, &kept, sizeof(kept));
		batch->text_bytes += kept.length;
	}
}

static __attribute__((noinline)) void add_with_extra_work(struct trace_writer *writer, enum event_id id,
                                                          const void *event)
{
	if (writer->extra_work[id] & HAS_TEXT && !has_room_for_text(writer->filling))
		hand_over(writer);
	buffer_add(&writer->filling->parts[id].rows, event, event_types[id].size);
	keep_texts(writer, id);
	end_row(writer, id);
	if (writer->extra_work[id] & IS_TAPPED)
		writer->tap.visit(writer->tap.context, id, event);
}

void trace_writer_add(struct trace_writer *writer, enum event_id id, const void *event)
{
	if (writer->extra_work[id]) {
		add_with_extra_work(writer, id, event);
		return;
	}
	buffer_add(&writer->filling->parts[id].rows, event, event_types[id].size);
	end_row(writer, id);
}

void *trace_writer_begin_row(struct trace_writer *writer, enum event_id id)
{
	struct buffer *rows = &writer->filling->parts[id].rows;
	vec_reserve(rows, event_types[id].size);
	// A batch is larger than the cache.
	__builtin_prefetch((const void *)((uintptr_t)rows->items + rows->count + 1024), 1);
	return rows->items + rows->count;
}

void trace_writer_end_row(struct trace_writer *writer, enum event_id id)
{
	struct buffer *rows = &writer->filling->parts[id].rows;
	// A tap gets a copy, since ending the row may give it away.
	if (writer->extra_work[id]) {
		SCOPED(mem) void *event = mem_copy(rows->items + rows->count, event_types[id].size);
		add_with_extra_work(writer, id, event);
		return;
	}
	rows->count += event_types[id].size;
	end_row(writer, id);
}

struct trace_model trace_writer_add_model(struct trace_writer *writer, enum event_id id, const void *event)
{
	uint64_t batch = writer->filling_number;
	size_t row = writer->filling->parts[id].rows.count / event_types[id].size;
	const struct event_field *field = &event_types[id].fields[__builtin_ctzll(writer->text_fields[id])];
	const struct string *text = (const void *)((const char *)event + field->offset);
	trace_writer_add(writer, id, event);
	return (struct trace_model){batch, row, text->length, stencil_number_count(text->text, text->length), id};
}

size_t trace_writer_repeat(struct trace_writer *writer, const struct trace_model *model, const int64_t *times_ns,
                           const uint64_t *numbers, size_t count)
{
	struct batch *batch = writer->filling;
	struct batch_part *part = &batch->parts[model->id];
	if (model->batch != writer->filling_number || writer->extra_work[model->id] & IS_TAPPED ||
	    batch->text_bytes + count * model->text_bytes > CHUNK_MOST_TEXT_BYTES)
		return 0;
	count = MIN(count, CHUNK_MOST_ROWS - part->count);
	if (part->times_ns.count < part->count)
		batch_part_list_rows(part, event_types[model->id].size);
	vec_push(&part->order, (struct appearance){model->row, count});
	vec_reserve(&part->times_ns, count);
	vec_reserve(&part->numbers, count * STENCIL_MOST_NUMBERS);
	memcpy(part->times_ns.items + part->count, times_ns, count * sizeof(*times_ns));
	memcpy(part->numbers.items + part->numbers.count, numbers, count * model->number_count * sizeof(*numbers));
	part->times_ns.count = part->count += count;
	part->numbers.count += count * model->number_count;
	batch->text_bytes += count * model->text_bytes;
	writer->event_count += count * event_types[model->id].counted;
	writer->row_count += count;
	if (part->count == CHUNK_MOST_ROWS)
		hand_over(writer);
	return count;
}

void trace_writer_tap(struct trace_writer *writer, const struct trace_tap *tap)
{
	writer->tap = *tap;
	for (int id = 0; id < EVENT_COUNT; id++)
		writer->extra_work[id] = (writer->extra_work[id] & ~IS_TAPPED) | (tap->types[id] ? IS_TAPPED : 0);
}

static uint32_t intern(struct trace_writer *writer, const char *text, size_t length)
{
	enum {
		LONG_BYTES = 64
	};
	if (length < LONG_BYTES || writer->options.keeps_text)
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
	if (id > known) {
		writer->string_bytes += strings_get(&writer->strings, id).length + 3 * sizeof(struct string);
		TRACE_ADD(writer, string, .id = writer->forgotten_strings + id, .text = {text, length});
	}
	return writer->forgotten_strings + id;
}

void trace_writer_fact(struct trace_writer *writer, const char *name, const char *value)
{
	TRACE_ADD(writer, fact, .name = trace_writer_string(writer, name), .value = trace_writer_string(writer, value));
}

const char *trace_writer_text(const struct trace_writer *writer, uint32_t id)
{
	uint32_t index = id - writer->forgotten_strings;
	struct string string = strings_get(&writer->strings, index <= writer->strings.all.count ? index : 0);
	return string.length && !string.text[0] ? NULL : string.text;
}

void trace_writer_forget_strings(struct trace_writer *writer)
{
	writer->forgotten_strings += writer->strings.all.count;
	writer->string_bytes = 0;
	strings_cleanup(&writer->strings);
}

size_t trace_writer_string_bytes(const struct trace_writer *writer)
{
	return writer->string_bytes;
}

bool trace_writer_flush(struct trace_writer *writer, struct error *err)
{
	if (!writer->stopping)
		hand_over(writer);
	return trace_writer_check(writer, err);
}

void trace_writer_catch_up(struct trace_writer *writer, int64_t patience_ns)
{
	if (writer->stopping || writer->written_rows == writer->row_count)
		return;
	hand_over(writer);
	struct timespec until = deadline_after(patience_ns);
	pthread_mutex_lock(&writer->lock);
	while (writer->written_rows < writer->row_count &&
	       !pthread_cond_clockwait(&writer->changed, &writer->lock, CLOCK_MONOTONIC, &until))
		continue;
	pthread_mutex_unlock(&writer->lock);
}

static void ask_to_stop(struct trace_writer *writer)
{
	pthread_mutex_lock(&writer->lock);
	writer->stopping = true;
	pthread_cond_broadcast(&writer->changed);
	pthread_mutex_unlock(&writer->lock);
}

static void stop_thread(struct trace_writer *writer)
{
	if (EXCHANGE(writer->finished, true))
		return;
	ask_to_stop(writer);
	pthread_join(writer->thread, NULL);
}

void trace_writer_close(struct trace_writer *writer)
{
	if (writer->stopping)
		return;
	hand_over(writer);
	writer->closing = true;
	ask_to_stop(writer);
}

bool trace_writer_finish(struct trace_writer *writer, struct error *err)
{
	trace_writer_close(writer);
	stop_thread(writer);
	return trace_writer_check(writer, err);
}

struct trace_writer_progress trace_writer_progress(const struct trace_writer *writer)
{
	enum {
		USUAL_ROW_BYTES = 6,
		ROWS_TO_JUDGE_BY = 10000
	};
	struct trace_writer_progress progress = {.events = writer->event_count, .rows = writer->row_count};
	// Before the size, which is then at least that of these rows.
	progress.is_closed = writer->is_closed;
	progress.written_rows = writer->written_rows;
	uint64_t text_bytes = writer->text_bytes + writer->filling->text_bytes - writer->written_text_bytes;
	progress.size_bytes = writer->size_bytes;
	progress.is_full = writer->is_full;
	progress.kept_rows = writer->kept_rows;
	double row_bytes = progress.written_rows < ROWS_TO_JUDGE_BY
	                           ? USUAL_ROW_BYTES
	                           : (double)progress.size_bytes / (double)progress.written_rows;
	uint64_t rows_bytes = (uint64_t)(row_bytes * (double)(progress.rows - progress.written_rows));
	progress.expected_bytes = progress.size_bytes + MAX(rows_bytes, text_bytes / 2);
	progress.cautious_bytes = progress.size_bytes + 2 * rows_bytes + text_bytes;
	return progress;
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
	for (struct batch *batch = writer->filling; batch;)
		batch_free(EXCHANGE(batch, batch->next));
	batch_encoder_free(writer->encoder);
	buffer_cleanup(&writer->out);
	strings_cleanup(&writer->strings);
	free(writer);
}
