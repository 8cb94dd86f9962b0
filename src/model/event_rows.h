// Builds a table that has a row for each event of one type, and a store for each field.
//
// What a store holds follows from the field's kind: threads, processes, strings, stacks and the field `cpu` are codes
// for the lookups of model/lookups.h (a string's is lookup_id), and the rest are values, a TEXT's being its id in
// the model. For an event that lasts, `time_ns` becomes its start.
#pragma once

#include "model/lookups.h"

struct event_rows {
	enum event_id event;
	const char *fields[TABLE_MOST_STORES]; // by store; NULL for one that the caller fills
	const char *only_if;                   // a FLAG field that chooses the rows, or NULL for all
};

bool event_rows_build(const struct event_rows *rows, struct model *model, struct table_build *build, struct error *err);

// Defines a table's `build` from the members of a struct event_rows. The last line takes the semicolon.
#define DEFINE_EVENT_ROWS(name, ...) \
	static bool name(struct model *model, struct table_build *build, struct error *err) \
	{ \
		static const struct event_rows rows = {__VA_ARGS__}; \
		return event_rows_build(&rows, model, build, err); \
	} \
	struct model
