// Writes a .wtr file (docs/file-format.md).
//
// Adding an event copies it; a thread of the writer's own turns full blocks into columns, compresses and writes them.
// An event never reaches the file before a definition that was added ahead of it. One thread calls.
#pragma once

#include "base/error.h"
#include "trace/events.h"

struct trace_writer;

// Writes the file's header at once. The descriptor stays the caller's, and need not be seekable.
bool trace_writer_create(int fd, struct trace_writer **writer_out, struct error *err);

struct trace_writer_options {
	int fd;
	// Takes the bytes in place of `fd`, on the writer's thread. It fails with errno set.
	bool (*write)(void *context, const void *bytes, size_t size);
	void *context;
	int64_t origin_ns;   // is taken off every time
	uint64_t most_bytes; // if not 0, the trace ends with the last batch that fits
	size_t most_batches; // that may be on their way before adding waits; 0 for some seconds' worth
	bool keeps_text;     // for trace_writer_text
};

// The same without waiting for the file.
bool trace_writer_start(const struct trace_writer_options *options, struct trace_writer **writer_out,
                        struct error *err);

// Copies one event, whose struct matches `id`, with its TEXT. Strings are added through trace_writer_string instead.
void trace_writer_add(struct trace_writer *writer, enum event_id id, const void *event);

// TRACE_ADD(writer, sample, .time_ns = 5, .thread = 2)
#define TRACE_ADD(writer, event, ...) trace_writer_add(writer, EVENT_##event, &(struct event##_event){__VA_ARGS__})

// For an event that comes millions of times a second: it is filled in place, with no other call in between.
void *trace_writer_begin_row(struct trace_writer *writer, enum event_id id);
void trace_writer_end_row(struct trace_writer *writer, enum event_id id);

// An event that others can repeat at little cost. It starts with its time, and has one TEXT, of at most
// TRACE_LONGEST_STRING bytes. It serves only the writer that gave it, and for a while. Zeroed, it serves none.
struct trace_model {
	uint64_t batch;
	uint32_t row, text_bytes;
	uint16_t number_count, id;
};
struct trace_model trace_writer_add_model(struct trace_writer *writer, enum event_id id, const void *event);

// Adds one or more events that differ from the model only in their times and in their stencil's numbers
// (trace/stencil.h). Returns how many it took: the next must be added in full.
size_t trace_writer_repeat(struct trace_writer *writer, const struct trace_model *model, const int64_t *times_ns,
                           const uint64_t *numbers, size_t count);

// The id of a string, defined on first use; 0 for NULL. Text beyond TRACE_LONGEST_STRING bytes is cut.
uint32_t trace_writer_string(struct trace_writer *writer, const char *text);
enum {
	TRACE_LONGEST_STRING = 1 << 20
};

void trace_writer_fact(struct trace_writer *writer, const char *name, const char *value);

// NULL for id 0, for a forgotten string, and for a long one unless the writer keeps text.
const char *trace_writer_text(const struct trace_writer *writer, uint32_t id);

// Frees the memory of strings. Their ids stay valid, and text that comes again gets a new one.
void trace_writer_forget_strings(struct trace_writer *writer);
size_t trace_writer_string_bytes(const struct trace_writer *writer);

// Shows `visit` each event of the chosen types as it is added.
struct trace_tap {
	bool types[EVENT_COUNT];
	void (*visit)(void *context, enum event_id id, const void *event);
	void *context;
};
void trace_writer_tap(struct trace_writer *writer, const struct trace_tap *tap);

// False once any write has failed.
bool trace_writer_check(const struct trace_writer *writer, struct error *err);

// Sends everything added so far on its way to the file, and checks.
bool trace_writer_flush(struct trace_writer *writer, struct error *err);

// The same, and waits that long for the rows to be written. A failure shows at the next flush.
void trace_writer_catch_up(struct trace_writer *writer, int64_t patience_ns);

// Sends the rest and the closing chunk on their way. Nothing may be added afterwards.
void trace_writer_close(struct trace_writer *writer);

// The same, waiting for them.
bool trace_writer_finish(struct trace_writer *writer, struct error *err);

struct trace_writer_progress {
	uint64_t events;             // of the counted types
	uint64_t rows, written_rows; // of all types: those added, and those that the writer's thread is done with
	uint64_t kept_rows;          // those of the latter that fitted
	uint64_t size_bytes;
	uint64_t expected_bytes; // once the rows on their way are written too
	uint64_t cautious_bytes; // the same, if they compress badly
	bool is_full, is_closed;
};
struct trace_writer_progress trace_writer_progress(const struct trace_writer *writer);

uint64_t trace_writer_event_count(const struct trace_writer *writer);
uint64_t trace_writer_size_bytes(const struct trace_writer *writer);

void trace_writer_free(struct trace_writer *writer);
DEFINE_CLEANUP(trace_writer, trace_writer_free)
