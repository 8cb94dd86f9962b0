// The .wtr file: what is written is read back, and damage costs only what it touches.
#include "support/unit.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "trace/format.h"
#include "trace/reader.h"
#include "trace/stencil.h"
#include "trace/writer.h"

enum {
	BATCHES = 6,
	SAMPLES_PER_BATCH = 500
};

static struct trace_writer *begin(int *fd_out)
{
	struct error err;
	struct trace_writer *writer;
	*fd_out = memory_file(NULL, 0);
	assert_true(trace_writer_create(*fd_out, &writer, &err));
	return writer;
}

static struct buffer finish(struct trace_writer *writer, int fd)
{
	struct error err;
	struct buffer bytes = {0};
	assert_true(trace_writer_finish(writer, &err));
	lseek(fd, 0, SEEK_SET);
	assert_true(file_read_rest(fd, &bytes, SIZE_MAX / 2));
	assert_int_equal(trace_writer_size_bytes(writer), bytes.count);
	trace_writer_free(writer);
	close(fd);
	return bytes;
}

static struct trace *open_bytes(const void *bytes, size_t size)
{
	struct error err;
	struct trace *trace = NULL;
	if (!trace_open_memory(bytes, size, &trace, &err))
		fprintf(stderr, "%s\n", err.text);
	assert_non_null(trace);
	return trace;
}

// Constant, rising, wandering or arbitrary, by seed, so that every encoding and width is used.
static uint64_t next_value(uint64_t *state, uint64_t style, uint64_t before)
{
	uint64_t random = random_next(state) >> style / 4 % 64;
	return (uint64_t[]){style, before + random % 1000, before + random % 7 - 3, random}[style % 4];
}

struct expected_mappings {
	VEC(struct mapping_event) events;
	size_t seen;
};

static bool compare_mapping(void *context, const void *event, struct error *err)
{
	(void)err;
	struct expected_mappings *expected = context;
	const struct mapping_event *got = event, *wanted = &expected->events.items[expected->seen++];
	assert_true(got->time_ns == wanted->time_ns && got->process == wanted->process &&
	            got->binary == wanted->binary && got->address == wanted->address && got->size == wanted->size &&
	            got->offset == wanted->offset);
	return true;
}

static void any_values_come_back(void **unused)
{
	(void)unused;
	for (uint64_t seed = 0; seed < 60; seed++) {
		uint64_t state = seed, styles[5], values[5] = {0, UINT32_MAX - 9, UINT64_MAX - 9, 0, 5};
		for (size_t i = 0; i < COUNT_OF(styles); i++)
			styles[i] = random_next(&state);
		int fd;
		struct trace_writer *writer = begin(&fd);
		struct expected_mappings expected = {0};
		for (size_t left = 1 + random_next(&state) % (seed % 10 ? 300 : 40000); left; left--) {
			for (size_t i = 0; i < COUNT_OF(styles); i++)
				values[i] = next_value(&state, styles[i], values[i]);
			struct mapping_event event = {(int64_t)(random_next(&state) >> 10),
			                              values[0],
			                              values[1],
			                              values[2],
			                              values[3],
			                              values[4]};
			vec_push(&expected.events, event);
			trace_writer_add(writer, EVENT_mapping, &event);
		}
		SCOPED(buffer) struct buffer bytes = finish(writer, fd);
		SCOPED(trace) struct trace *trace = open_bytes(bytes.items, bytes.count);
		struct error err;
		assert_true(trace_each(trace, EVENT_mapping, compare_mapping, &expected, &err));
		assert_int_equal(expected.seen, expected.events.count);
		assert_int_equal(trace->event_count, expected.events.count);
		assert_true(trace->finished && !trace->damage.count);
		vec_free(&expected.events);
	}
}

// The same events, with or without repeats. `most_run` of them in a row have one shape.
static struct buffer trace_of_shapes(uint64_t state, size_t most_run, bool may_repeat)
{
	enum {
		SHAPES = 5,
		MOST_RUN = 200
	};
	int fd = memory_file(NULL, 0);
	struct trace_writer *writer;
	assert_true(trace_writer_start(&(struct trace_writer_options){.fd = fd, .origin_ns = 50}, &writer,
	                               &(struct error){0}));
	struct trace_model models[SHAPES] = {0};
	size_t repeat_count = 0;
	for (int64_t now_ns = 0; trace_writer_event_count(writer) < CHUNK_MOST_ROWS * 5 / 2;) {
		// A shape has so many numbers.
		size_t shape = random_next(&state) % SHAPES, count = 1 + random_next(&state) % most_run;
		int64_t times_ns[MOST_RUN];
		uint64_t numbers[MOST_RUN * SHAPES];
		for (size_t i = 0; i < count; i++)
			times_ns[i] = now_ns += random_next(&state) % 20;
		for (size_t i = 0; i < count * shape; i++)
			numbers[i] = random_next(&state) >> i % 64;
		for (size_t done = 0, taken; done < count; done += MAX(taken, 1)) {
			taken = may_repeat ? trace_writer_repeat(writer, &models[shape], times_ns + done,
			                                         numbers + done * shape, count - done)
			                   : 0;
			repeat_count += taken;
			if (taken)
				continue;
			SCOPED(buffer) struct buffer text = {0};
			buffer_add(&text, (char[]){0, (char)shape}, shape ? STENCIL_HEAD_BYTES : 0);
			buffer_printf(&text, "%*.*s", (int)shape * 15 + 1, (int)shape, "\1\2\1\2");
			buffer_add(&text, numbers + done * shape, shape * sizeof(*numbers));
			models[shape] =
			        trace_writer_add_model(writer, EVENT_event,
			                               &(struct event_event){.time_ns = times_ns[done],
			                                                     .cpu = -(int)shape,
			                                                     .name = shape % 2,
			                                                     .fields = {text.items, text.count}});
		}
		if (random_next(&state) % 4 == 0)
			TRACE_ADD(writer, event, .time_ns = now_ns, .in_interrupt = true);
	}
	assert_true(!may_repeat || repeat_count > CHUNK_MOST_ROWS);
	return finish(writer, fd);
}

static void repeats_give_the_same_file(void **unused)
{
	(void)unused;
	for (size_t most_run = 1; most_run < 200; most_run *= 5) {
		SCOPED(buffer) struct buffer plain = trace_of_shapes(most_run, most_run, false);
		SCOPED(buffer) struct buffer repeated = trace_of_shapes(most_run, most_run, true);
		assert_int_equal(plain.count, repeated.count);
		assert_true(!memcmp(plain.items, repeated.items, plain.count));
	}
}

static bool check_string(void *context, const void *event, struct error *err)
{
	(void)err;
	const struct string_event *string = event;
	assert_int_equal(string->id, ++*(uint32_t *)context);
	assert_int_equal(string->text.length, string->id == 1 ? 0 : TRACE_LONGEST_STRING);
	assert_int_equal(string->text.text[0], string->id == 1 ? 0 : 'a' + string->id);
	return true;
}

static void long_strings_are_cut_and_span_chunks(void **unused)
{
	(void)unused;
	int fd;
	struct trace_writer *writer = begin(&fd);
	SCOPED(mem) char *text = mem_zalloc(TRACE_LONGEST_STRING + 100);
	assert_int_equal(trace_writer_string(writer, NULL), 0);
	assert_int_equal(trace_writer_string(writer, ""), 1);
	for (uint32_t id = 2; id <= 10; id++) {
		memset(text, 'a' + id, TRACE_LONGEST_STRING + 99);
		assert_int_equal(trace_writer_string(writer, text), id);
		assert_int_equal(trace_writer_string(writer, text), id);
	}
	SCOPED(buffer) struct buffer bytes = finish(writer, fd);
	SCOPED(trace) struct trace *trace = open_bytes(bytes.items, bytes.count);
	uint32_t seen = 0;
	assert_true(trace_each(trace, EVENT_string, check_string, &seen, &(struct error){0}));
	assert_int_equal(seen, 10);
}

static struct buffer sampled_trace(void)
{
	int fd;
	uint64_t state = 1;
	struct trace_writer *writer = begin(&fd);
	for (int64_t time_ns = 0; time_ns < BATCHES * SAMPLES_PER_BATCH;) {
		TRACE_ADD(writer, sample, .time_ns = ++time_ns, .stack = random_next(&state));
		if (time_ns % SAMPLES_PER_BATCH)
			continue;
		TRACE_ADD(writer, checkpoint, .time_ns = time_ns);
		assert_true(trace_writer_flush(writer, &(struct error){0}));
	}
	return finish(writer, fd);
}

static bool note_sample(void *context, const void *event, struct error *err)
{
	(void)err;
	((bool *)context)[((const struct sample_event *)event)->time_ns] = true;
	return true;
}

static void a_changed_byte_costs_one_chunk_and_is_reported(void **unused)
{
	(void)unused;
	SCOPED(buffer) struct buffer bytes = sampled_trace();
	for (size_t at = 0; at < bytes.count; at += 7) {
		bytes.items[at] ^= 0x10;
		SCOPED(trace) struct trace *trace = open_bytes(bytes.items, bytes.count);
		assert_true(trace->row_counts[EVENT_sample] >= (BATCHES - 1) * SAMPLES_PER_BATCH);
		bool known[BATCHES * SAMPLES_PER_BATCH + 1] = {true};
		assert_true(trace_each(trace, EVENT_sample, note_sample, known, &(struct error){0}));
		VEC_FOR(damage, &trace->damage)
			memset(known + damage->from_ns, true, damage->to_ns - damage->from_ns + 1);
		assert_null(memchr(known, false, sizeof(known)));
		bytes.items[at] ^= 0x10;
	}
}

static void a_cut_file_yields_every_whole_chunk(void **unused)
{
	(void)unused;
	SCOPED(buffer) struct buffer bytes = sampled_trace();
	SCOPED(trace) struct trace *whole = open_bytes(bytes.items, bytes.count);
	for (size_t i = 0; i < whole->chunks.count; i++) {
		size_t end = whole->chunks.items[i].offset + sizeof(struct chunk_header) +
		             whole->chunks.items[i].payload_bytes;
		SCOPED(trace) struct trace *at_end = open_bytes(bytes.items, end);
		SCOPED(trace) struct trace *inside = open_bytes(bytes.items, end - 1);
		assert_int_equal(at_end->chunks.count, i + 1);
		assert_int_equal(inside->chunks.count, i);
		assert_false(at_end->finished);
		assert_int_equal(at_end->damage.count, whole->chunks.items[i].type == &event_types[EVENT_sample]);
		assert_true(inside->damage.count);
	}
}

static void expect_refusal(const void *bytes, size_t size, const char *cause)
{
	struct error err;
	struct trace *trace;
	assert_false(trace_open_memory(bytes, size, &trace, &err));
	assert_non_null(strstr(err.text, cause));
}

static void unusable_files_name_their_fault(void **unused)
{
	(void)unused;
	SCOPED(buffer) struct buffer bytes = sampled_trace();
	expect_refusal("", 0, "empty");
	expect_refusal("PERFILE2 and so on", 18, "not a wholetrace trace");
	expect_refusal(bytes.items, 5, "cut short");
	expect_refusal(bytes.items, 100, "cut short");
	memcpy(bytes.items + offsetof(struct file_header, version), (uint32_t[]){2, ~2U}, 8);
	expect_refusal(bytes.items, bytes.count, "upgrade");
}

// Renames a word in the first schema, as if another release had written the file.
static void rename_in_schema(struct buffer *bytes, const char *from, const char *to)
{
	struct chunk_header header;
	char *payload = bytes->items + sizeof(struct file_header) + sizeof(header);
	memcpy(&header, payload - sizeof(header), sizeof(header));
	for (char *at; (at = memmem(payload, header.payload_bytes, from, strlen(from) + 1));)
		memcpy(at, to, strlen(to) + 1);
	header.payload_checksum = XXH3_64bits(payload, header.payload_bytes);
	header.header_checksum = chunk_header_checksum(&header);
	memcpy(payload - sizeof(header), &header, sizeof(header));
}

static void events_and_fields_are_matched_by_name(void **unused)
{
	(void)unused;
	int fd;
	struct trace_writer *writer = begin(&fd);
	TRACE_ADD(writer, process_end, .time_ns = 4, .process = 7, .exit_code = 3, .signal = 9);
	TRACE_ADD(writer, sample, .time_ns = 5, .weight_ns = 1000);
	SCOPED(buffer) struct buffer bytes = finish(writer, fd);
	rename_in_schema(&bytes, "exit_code", "exit_mode");
	rename_in_schema(&bytes, "sample", "simple");
	SCOPED(trace) struct trace *trace = open_bytes(bytes.items, bytes.count);
	SCOPED(trace_decoder) struct trace_decoder *decoder = trace_decoder_create();
	struct error err;
	const void *rows;
	assert_true(trace_decode_rows(decoder, &trace->chunks.items[0], &rows, &err));
	const struct process_end_event *end = rows;
	assert_true(end->process == 7 && end->exit_code == -1 && end->signal == 9);

	const struct trace_chunk *unknown = &trace->chunks.items[1];
	uint32_t weight_ns;
	assert_string_equal(unknown->type->name, "simple");
	assert_true(trace_decode_field(decoder, unknown, unknown->type->fields[3].offset, &weight_ns, &err));
	assert_int_equal(weight_ns, 1000);
	assert_int_equal(trace->row_counts[EVENT_sample], 0);
}

static void a_full_disk_is_an_error(void **unused)
{
	(void)unused;
	SCOPED(fd) int fd = open("/dev/full", O_WRONLY);
	struct error err;
	struct trace_writer *writer;
	assert_false(trace_writer_create(fd, &writer, &err));
	assert_int_equal(err.os_code, ENOSPC);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(any_values_come_back),
	        cmocka_unit_test(repeats_give_the_same_file),
	        cmocka_unit_test(long_strings_are_cut_and_span_chunks),
	        cmocka_unit_test(a_changed_byte_costs_one_chunk_and_is_reported),
	        cmocka_unit_test(a_cut_file_yields_every_whole_chunk),
	        cmocka_unit_test(unusable_files_name_their_fault),
	        cmocka_unit_test(events_and_fields_are_matched_by_name),
	        cmocka_unit_test(a_full_disk_is_an_error),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
