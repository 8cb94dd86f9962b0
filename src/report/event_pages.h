// Writes ordered events as text: workers turn slices of the trace into pages side by side, and take turns to write.
#pragma once

#include "report/cell.h"
#include "report/event_order.h"
#include "report/output.h"

// Each worker has one.
struct event_page {
	struct buffer text;
	struct cell_cache stacks, cache; // the second is for any other texts
};

struct event_layout {
	void *context;
	// Adds events until they run out or the text is `full_bytes` long; returns how many. Workers call it at once.
	size_t (*add)(const void *context, const struct ordered_event *events, size_t count, struct event_page *page,
	              size_t full_bytes);
	// If set, sees all the events first, in order and on one thread at a time. It may point them at copies that it
	// makes in `scratch`, which is empty, and returns how many of the first ones are not to be written.
	size_t (*review)(void *context, struct ordered_event *events, size_t count, struct buffer *scratch);
	bool skips_first_byte; // of all the text, which is a separator
};

bool event_pages_write(struct event_order *order, const struct event_layout *layout, struct output *out,
                       struct error *err);
