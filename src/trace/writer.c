#include "trace/writer.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/file.h"
#include "base/units.h"
#include "trace/column.h"
#include "trace/format.h"
#include "trace/schema.h"
#include "trace/stencil.h"

// Enough for some seconds of a stalled disk at a million events a second; beyond it, adding waits.
enum {
	MOST_BATCHES = 256,
	MOST_SPARE_TEXT_BYTES = 1 << 20 // that a batch keeps room for
};

// The events of a stretch of time. Each type becomes one chunk, in the order of EVENTS, which puts definitions first.
struct batch {
	struct batch *next;
	struct buffer rows[EVENT_COUNT];
	uint32_t row_counts[EVENT_COUNT];
	struct buffer text;
};

// What a TEXT becomes in a batch's rows.
struct kept_text {
	size_t offset, length;
};
_Static_assert(sizeof(struct kept_text) == sizeof(struct string), "it takes the same room");

enum {
	HAS_TEXT = 1,
	IS_TAPPED = 2
};

struct trace_writer {
	struct trace_writer_options options;
	struct batch *filling;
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
	struct column_encoder encoder;
	struct buffer out, column, text;
	struct buffer numbers[STENCIL_MOST_NUMBERS]; // of stencils: all the first ones, the second ones...
	size_t closing_bytes;
	atomic_int os_code;
	atomic_uint_least64_t size_bytes, written_rows, kept_rows, written_text_bytes;
	atomic_bool is_full, is_closed;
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

// Takes the numbers off a stencil. Returns the length of the rest.
static inline size_t set_numbers_aside(struct trace_writer *writer, const char *text, size_t length)
{
	size_t count = stencil_number_count(text, length);
	if (count && length < STENCIL_HEAD_BYTES + count * sizeof(uint64_t))
		return 0;
	length -= count * sizeof(uint64_t);
	for (size_t i = 0; i < count; i++)
		buffer_add(&writer->numbers[i], text + length + i * sizeof(uint64_t), sizeof(uint64_t));
	return length;
}

static void encode_text(struct trace_writer *writer, const char *texts, char *first, size_t stride, size_t count)
{
	writer->text.count = 0;
	for (size_t i = 0; i < count; i++) {
		struct kept_text *kept = (void *)(first + i * stride);
		if (!kept->length)
			continue;
		kept->length = set_numbers_aside(writer, texts + kept->offset, kept->length);
		buffer_add(&writer->text, texts + kept->offset, kept->length);
	}
	column_encode(&writer->encoder, first + offsetof(struct kept_text, length), sizeof(size_t), stride, count,
	              &writer->column);
	block_encode(&writer->encoder, writer->text.items, writer->text.count, &writer->column);
	for (struct buffer *numbers = writer->numbers; numbers < writer->numbers + STENCIL_MOST_NUMBERS; numbers++)
		if (numbers->count)
			column_encode(&writer->encoder, numbers->items, sizeof(uint64_t), sizeof(uint64_t),
			              EXCHANGE(numbers->count, 0) / sizeof(uint64_t), &writer->column);
}

static void shift_times(char *rows, size_t row_bytes, size_t count, int64_t origin_ns, struct chunk_header *header)
{
	int64_t first_ns = header->first_ns, last_ns = header->last_ns;
	for (size_t i = 0; i < count; i++) {
		int64_t *time_ns = (int64_t *)(rows + i * row_bytes);
		if (origin_ns)
			*time_ns = MAX(*time_ns, origin_ns) - origin_ns;
		first_ns = MIN(first_ns, MAX(*time_ns, 0));
		last_ns = MAX(last_ns, *time_ns);
	}
	header->first_ns = first_ns;
	header->last_ns = last_ns;
}

// Goes through rows that start with a time, a cacheful at a time. `varying` gets the bits in which they differ.
static void survey_rows(const struct trace_writer *writer, char *rows, size_t row_bytes, struct chunk_header *header,
                        uint64_t *varying)
{
	enum {
		STRETCH_ROWS = 128
	};
	size_t word_count = row_bytes / sizeof(uint64_t);
	const uint64_t *first = (const void *)rows;
	memset(varying + 1, 0, row_bytes - sizeof(uint64_t));
	header->first_ns = INT64_MAX;
	for (size_t start = 0; start < header->row_count; start += STRETCH_ROWS) {
		size_t end = MIN(start + STRETCH_ROWS, header->row_count);
		shift_times(rows + start * row_bytes, row_bytes, end - start, writer->options.origin_ns, header);
		for (size_t word = 1; word < word_count; word++) {
			uint64_t bits = 0;
			for (size_t i = start; i < end; i++)
				bits |= first[i * word_count + word] ^ first[word];
			varying[word] |= bits;
		}
	}
}

static void add_event_chunk(struct trace_writer *writer, const struct batch *batch, struct chunk_header header)
{
	char *rows = batch->rows[header.type].items;
	const struct event_type *type = &event_types[header.type];
	SCOPED(mem) char *varying = memset(mem_alloc(type->size), 0xff, type->size);
	if (type->fields[0].kind == KIND_TIME)
		survey_rows(writer, rows, type->size, &header, (uint64_t *)varying);
	size_t start = begin_chunk(&writer->out);
	for (const struct event_field *field = type->fields; field < type->fields + type->field_count; field++) {
		writer->column.count = 0;
		size_t width = field_kinds[field->kind].size;
		// A column with one value is the same for any number of rows.
		if (field->kind == KIND_TEXT)
			encode_text(writer, batch->text.items, rows + field->offset, type->size, header.row_count);
		else
			column_encode(&writer->encoder, rows + field->offset, width, type->size,
			              memcmp(varying + field->offset, &(uint64_t){0}, width) ? header.row_count : 1,
			              &writer->column);
		buffer_add_uleb(&writer->out, writer->column.count);
		buffer_add(&writer->out, writer->column.items, writer->column.count);
	}
	end_chunk(&writer->out, start, header);
}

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
	int last = EVENT_COUNT - 1;
	while (last > 0 && !batch->row_counts[last])
		last--;
	uint64_t row_count = 0;
	for (int id = 0; id <= last; id++) {
		struct chunk_header header = {
		        .type = id, .flags = id == last ? FLAG_ENDS_BATCH : 0, .row_count = batch->row_counts[id]};
		if (header.row_count)
			add_event_chunk(writer, batch, header);
		row_count += header.row_count;
		batch->rows[id].count = batch->row_counts[id] = 0;
	}
	uint64_t most_bytes = writer->options.most_bytes;
	if (most_bytes && writer->size_bytes + writer->out.count + writer->closing_bytes > most_bytes)
		writer->is_full = true;
	if (writer->is_full)
		writer->out.count = 0;
	else
		writer->kept_rows += row_count;
	write_out(writer);
	writer->written_text_bytes += EXCHANGE(batch->text.count, 0);
	if (batch->text.capacity > MOST_SPARE_TEXT_BYTES)
		buffer_cleanup(&batch->text);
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
		add_schema_chunk(&writer->out, TYPE_CLOSING);
		write_out(writer);
		writer->is_closed = true;
	}
	return NULL;
}

static void hand_over(struct trace_writer *writer)
{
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

static uint64_t text_fields_of(const struct event_type *type)
{
	uint64_t bits = 0;
	for (size_t i = 0; i < type->field_count; i++)
		bits |= (uint64_t)(type->fields[i].kind == KIND_TEXT) << i;
	return bits;
}

// The file's header waits in `out`.
static struct trace_writer *prepare(const struct trace_writer_options *options)
{
	struct trace_writer *writer = mem_zalloc(sizeof(*writer));
	writer->options = *options;
	writer->options.most_batches = options->most_batches ? options->most_batches : MOST_BATCHES;
	writer->filling = mem_zalloc(sizeof(struct batch));
	writer->queue_end = &writer->queue;
	writer->encoder.zstd = mem_checked(ZSTD_createCCtx());
	writer->finished = true; // until there is a thread to stop
	pthread_mutex_init(&writer->lock, NULL);
	pthread_cond_init(&writer->changed, NULL);
	for (int id = 0; id < EVENT_COUNT; id++) {
		writer->text_fields[id] = text_fields_of(&event_types[id]);
		writer->extra_work[id] = writer->text_fields[id] ? HAS_TEXT : 0;
	}

	struct file_header header = file_header_of(FORMAT_VERSION);
	buffer_add(&writer->out, &header, sizeof(header));
	add_schema_chunk(&writer->out, TYPE_SCHEMA);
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
	if (++writer->filling->row_counts[id] == CHUNK_MOST_ROWS)
		hand_over(writer);
}

static inline void make_room_for_text(struct trace_writer *writer)
{
	if (writer->filling->text.count > CHUNK_MOST_TEXT_BYTES - TRACE_LONGEST_STRING)
		hand_over(writer);
}

// For the row that has just been added. Text from trace_writer_begin_text is in its place already.
static inline void keep_texts(struct trace_writer *writer, enum event_id id)
{
	const struct event_type *type = &event_types[id];
	struct batch *batch = writer->filling;
	char *row = batch->rows[id].items + batch->rows[id].count - type->size;
	for (uint64_t left = writer->text_fields[id]; left; left &= left - 1) {
		struct string *text = (void *)(row + type->fields[__builtin_ctzll(left)].offset);
		struct kept_text kept = {batch->text.count, MIN(text->length, TRACE_LONGEST_STRING)};
		if ((uintptr_t)text->text == (uintptr_t)batch->text.items + batch->text.count &&
		    kept.length <= batch->text.capacity - batch->text.count)
			batch->text.count += kept.length;
		else
			buffer_add(&batch->text, text->text, kept.length);
		memcpy(text, &kept, sizeof(kept));
		writer->text_bytes += kept.length;
	}
}

static __attribute__((noinline)) void add_with_extra_work(struct trace_writer *writer, enum event_id id,
                                                          const void *event)
{
	if (writer->extra_work[id] & HAS_TEXT)
		make_room_for_text(writer);
	buffer_add(&writer->filling->rows[id], event, event_types[id].size);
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
	buffer_add(&writer->filling->rows[id], event, event_types[id].size);
	end_row(writer, id);
}

// A batch is larger than the cache.
static inline char *room_in(struct buffer *buffer, size_t size)
{
	vec_reserve(buffer, size);
	char *room = buffer->items + buffer->count;
	__builtin_prefetch((const void *)((uintptr_t)room + 1024), 1);
	return room;
}

char *trace_writer_begin_text(struct trace_writer *writer, size_t length)
{
	make_room_for_text(writer);
	return room_in(&writer->filling->text, length);
}

void *trace_writer_begin_row(struct trace_writer *writer, enum event_id id)
{
	return room_in(&writer->filling->rows[id], event_types[id].size);
}

static __attribute__((noinline)) void add_copy(struct trace_writer *writer, enum event_id id, const void *row)
{
	const struct event_type *type = &event_types[id];
	SCOPED(mem) char *event = mem_copy(row, type->size);
	uint64_t fields = writer->text_fields[id];
	struct string *text = fields ? (void *)(event + type->fields[__builtin_ctzll(fields)].offset) : NULL;
	SCOPED(mem) char *copy = text ? mem_copy(text->text, text->length) : NULL;
	if (text)
		text->text = copy;
	add_with_extra_work(writer, id, event);
}

void trace_writer_end_row(struct trace_writer *writer, enum event_id id)
{
	struct buffer *rows = &writer->filling->rows[id];
	// A tap gets a copy with its own text, since ending the row may give both away.
	if (writer->extra_work[id] & IS_TAPPED) {
		add_copy(writer, id, rows->items + rows->count);
		return;
	}
	rows->count += event_types[id].size;
	keep_texts(writer, id);
	end_row(writer, id);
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
	struct timespec until;
	clock_gettime(CLOCK_MONOTONIC, &until);
	int64_t until_ns = until.tv_sec * NS_PER_S + until.tv_nsec + patience_ns;
	until = (struct timespec){until_ns / NS_PER_S, until_ns % NS_PER_S};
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
	uint64_t text_bytes = writer->text_bytes - writer->written_text_bytes;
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
	for (struct batch *batch = writer->filling; batch; free(EXCHANGE(batch, batch->next))) {
		for (int id = 0; id < EVENT_COUNT; id++)
			buffer_cleanup(&batch->rows[id]);
		buffer_cleanup(&batch->text);
	}
	ZSTD_freeCCtx(writer->encoder.zstd);
	buffer_cleanup(&writer->encoder.packed);
	buffer_cleanup(&writer->out);
	buffer_cleanup(&writer->column);
	buffer_cleanup(&writer->text);
	for (int i = 0; i < STENCIL_MOST_NUMBERS; i++)
		buffer_cleanup(&writer->numbers[i]);
	strings_cleanup(&writer->strings);
	free(writer);
}
