// What every event that lasts starts with.
#pragma once

#include "trace/events.h"

struct span {
	SPAN_FIELDS(DECLARE_MEMBER, , "")
};

static inline bool event_is_span(const struct event_type *type)
{
	return type->field_count > 2 && type->fields[1].kind == KIND_LENGTH && type->fields[2].kind == KIND_FLAG;
}
