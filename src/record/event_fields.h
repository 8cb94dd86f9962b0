// Builds the JSON object of a generic event, member by member, in a buffer that starts empty. Names need no escapes.
#pragma once

#include <inttypes.h>

#include "base/text.h"

static inline void fields_add_name(struct buffer *fields, const char *name)
{
	buffer_printf(fields, "%c\"%s\":", fields->count ? ',' : '{', name);
}

// Empty text is unknown.
static inline void fields_add_text(struct buffer *fields, const char *name, const char *text)
{
	fields_add_name(fields, name);
	if (*text)
		text_add_value(fields, string_of(text), SYNTAX_JSON);
	else
		buffer_add_text(fields, "null");
}

static inline void fields_add_integer(struct buffer *fields, const char *name, int64_t integer)
{
	fields_add_name(fields, name);
	buffer_printf(fields, "%" PRId64, integer);
}

// Valid until the buffer changes.
static inline struct string fields_finish(struct buffer *fields)
{
	buffer_add_text(fields, fields->count ? "}" : "{}");
	return string_in(fields);
}
