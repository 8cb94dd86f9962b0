// Writes a .wtr file (docs/file-format.md).
//
// Adding an event copies its struct; a thread of the writer's own turns full blocks into columns, compresses and
// writes them. An event never reaches the file before a definition that was added ahead of it. One thread calls.
#pragma once

#include "base/error.h"
#include "trace/events.h"

struct trace_writer;

// Writes the file's header at once. The descriptor stays the caller's, and need not be seekable.
bool trace_writer_create(int fd, struct trace_writer **writer_out, struct error *err);

// Copies one event, whose struct matches `id`. Strings are added through trace_writer_string instead.
void trace_writer_add(struct trace_writer *writer, enum event_id id, const void *event);

// TRACE_ADD(writer, sample, .time_ns = 5, .thread = 2)
#define TRACE_ADD(writer, event, ...) trace_writer_add(writer, EVENT_##event, &(struct event##_event){__VA_ARGS__})

// The id of a string, defined on first use; 0 for NULL. Text beyond TRACE_LONGEST_STRING bytes is cut.
uint32_t trace_writer_string(struct trace_writer *writer, const char *text);
enum {
	TRACE_LONGEST_STRING = 1 << 20
};

// Sends everything added so far on its way to the file. False once any write has failed.
bool trace_writer_flush(struct trace_writer *writer, struct error *err);

// Writes the rest and the closing chunk, and waits for them. Nothing may be added afterwards.
bool trace_writer_finish(struct trace_writer *writer, struct error *err);

uint64_t trace_writer_event_count(const struct trace_writer *writer);
uint64_t trace_writer_size_bytes(const struct trace_writer *writer);

void trace_writer_free(struct trace_writer *writer);
DEFINE_CLEANUP(trace_writer, trace_writer_free)
