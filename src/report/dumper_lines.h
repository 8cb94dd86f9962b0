// Writes events as the rows of report/dumper_rows.h.
//
// Each row is compiled to steps, and each worker keeps the texts that it has made, so a line is a few copies and some
// digits. Any number of threads may add lines at once.
#pragma once

#include "report/event_pages.h"

struct dumper_lines;

// Needs stacks_load. With `one_line_stacks` all the frames of a stack share a row.
struct dumper_lines *dumper_lines_create(const struct model *model, bool one_line_stacks);
void dumper_lines_free(struct dumper_lines *lines);
DEFINE_CLEANUP(dumper_lines, dumper_lines_free)

// For event_order_create, with STACKS_RESOLVED. Each switch must then become a `struct noted_switch_event`.
const struct event_source *dumper_lines_sources(const struct dumper_lines *lines, size_t *count_out);

// The type of an ordered event, or NULL if it stands for the start of one.
const struct event_type *dumper_event_type(const struct ordered_event *event);

// A line of column names for each kind of row.
void dumper_lines_add_header(const struct dumper_lines *lines, struct buffer *out);

// As in struct event_layout.
size_t dumper_lines_add(const struct dumper_lines *lines, const struct ordered_event *events, size_t count,
                        struct event_page *page, size_t full_bytes);
