// Writes any event as a line of text, CSV, JSON or XML, knowing only its descriptor.
//
// Each type's fields are compiled to steps, and names are escaped once, so a line is a few copies and some digits.
// Any number of threads may add lines at once, each to its own page.
#pragma once

#include "report/event_pages.h"

struct event_lines;

// Covers the trace's types that stand for something that happened, and lost events.
struct event_lines *event_lines_create(const struct model *model, enum format format, bool stacks);
void event_lines_free(struct event_lines *lines);
DEFINE_CLEANUP(event_lines, event_lines_free)

// For event_order_create.
const struct event_source *event_lines_sources(const struct event_lines *lines, size_t *count_out);

// The header row of CSV, whose columns are those of all the types together.
void event_lines_add_header(const struct event_lines *lines, struct buffer *out);

// Adds events until they run out or the text is `full_bytes` long; returns how many. Each JSON object follows ",\n".
size_t event_lines_add(const struct event_lines *lines, const struct ordered_event *events, size_t count,
                       struct event_page *page, size_t full_bytes);
