// Which fields of an event point at text, which whoever keeps a copy of the event has to copy too.
#pragma once

#include "trace/events.h"

// A bit for each.
static inline uint64_t text_fields_of(const struct event_type *type)
{
	uint64_t bits = 0;
	for (size_t i = 0; i < type->field_count; i++)
		bits |= (uint64_t)(type->fields[i].kind == KIND_TEXT) << i;
	return bits;
}
