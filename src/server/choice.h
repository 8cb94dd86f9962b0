// The events that a call is about: a Source or a Selection of ui/src/api/types.ts.
#pragma once

#include "query/select.h"
#include "server/call.h"

struct choice {
	struct call *call;
	const struct table_decl *decl;
	yajl_val source;
	struct range range; // zeroed for a Source
};

// Each reads a member of `object`.
struct choice call_source(struct call *call, yajl_val object, const char *name);
struct choice call_selection(struct call *call, yajl_val object, const char *name);

// Starts the cache's key for something of this kind that is made from the events.
void choice_add_key(const struct choice *choice, const char *kind, struct buffer *key);

// Holds a struct rows, which has all its columns loaded. With steps, it has just the events under that row of a pivot.
bool choice_hold(const struct choice *choice, struct steps under, struct cache_entry **entry_out);

// The row, or an ancestor within its last stack, whose events are worth holding in order to open it. Their depths
// double, so that a long stack takes few copies of them.
struct steps choice_steps_above(struct steps row);

// For queries that take a selection.
static inline struct selection choice_selection(const struct choice *choice, const struct cache_entry *rows)
{
	return (struct selection){choice->decl->name, choice->range, .chosen = cache_value(rows)};
}
