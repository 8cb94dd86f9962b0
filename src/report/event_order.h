// Puts the events of all types in time order, with only the chunks around one moment in memory.
//
// One thread steps from batch to batch. A batch is cut into slices, which any threads may read at once.
#pragma once

#include "model/model.h"

struct event_order;

// The type of some events, and whatever the reader wants to know about it.
struct event_source {
	const struct event_type *type; // its first field is its time
	const void *context;
	bool at_start; // the events have SPAN_FIELDS, and go by their start, which replaces their time
};

// Whether its events stand for something that happened at a time, as lost ones do too.
bool event_type_is_ordered(const struct event_type *type);

// What each STACK field holds. All but the first need stacks_load.
enum stack_form {
	STACKS_AS_STORED,
	STACKS_AS_PATHS,
	STACKS_RESOLVED // as by stacks_resolve
};

// Among events of one time, those of an earlier source go first.
struct event_order *event_order_create(struct model *model, const struct event_source *sources, size_t source_count,
                                       struct range range, enum stack_form stacks);
void event_order_free(struct event_order *order);
DEFINE_CLEANUP(event_order, event_order_free)

// Drops the last batch and decodes the next. There are no slices after the last one.
bool event_order_step(struct event_order *order, size_t *slice_count_out, struct error *err);

struct ordered_event {
	const void *event; // valid until the next step
	const void *context;
};

// Calls `visit` with the slice's events, in order, some at a time.
void event_order_read(const struct event_order *order, size_t slice,
                      void (*visit)(void *context, const struct ordered_event *events, size_t count), void *context);
