// Holds events whose file has them in no order, or whose time 0 is not yet known, and writes them in time order. Their
// times are the file's own, in nanoseconds, and may be negative. A zeroed backlog is empty.
#pragma once

#include "base/buffer.h"
#include "trace/writer.h"

struct backlog {
	struct buffer rows[EVENT_COUNT];
	struct arena texts;
	int64_t first_ns, last_ns; // of all that has a time; an event that lasts counts from its start
	bool has_times;
	uint64_t text_fields[EVENT_COUNT]; // a bit for each
};

// A time for what was there before the trace began.
#define BACKLOG_ALREADY INT64_MIN

// Copies an event whose first field is its time, with its TEXT. Times beyond about 70 years are brought within that.
void backlog_add(struct backlog *backlog, enum event_id id, const void *event);
#define BACKLOG_ADD(backlog, event, ...) backlog_add(backlog, EVENT_##event, &(struct event##_event){__VA_ARGS__})

// The events of one type, which may be changed. They stay in the order of their adding until they are sorted.
#define BACKLOG_ROWS(backlog, event) ((struct event##_event *)(backlog)->rows[EVENT_##event].items)
#define BACKLOG_COUNT(backlog, event) ((backlog)->rows[EVENT_##event].count / sizeof(struct event##_event))
#define BACKLOG_FOR(row, backlog, event) \
	for (struct event##_event *row = BACKLOG_ROWS(backlog, event); \
	     row && row < BACKLOG_ROWS(backlog, event) + BACKLOG_COUNT(backlog, event); row++)

// By time. Equal times keep their order.
void backlog_sort(struct backlog *backlog, enum event_id id);

// Makes the trace reach this time, though no event does.
void backlog_reach(struct backlog *backlog, int64_t time_ns);

// Writes everything, with `first_ns` as time 0, and the checkpoint that ends the trace. Equal times keep their order.
void backlog_write(struct backlog *backlog, struct trace_writer *writer);

void backlog_cleanup(struct backlog *backlog);
