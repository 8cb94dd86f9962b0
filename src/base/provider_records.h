// What the provider library (sdk/wholetrace.h) and the recorder say to each other through a channel.
//
// The request has a line for each filter: its keywords in hex, its level, its `enum provider_stacks` and its pattern,
// between single spaces.
//
// A record's `id` names the definition of its site: a `struct provider_site`, and then terminated strings for the
// provider, the name, and each field. A counter has one field, whose name is its unit. A record's payload is words:
//
//	a stack's id, if the type has PROVIDER_HAS_STACK
//	a token, for the beginning and the end of a span; an end has nothing else, and no site
//	a word for each field; for text, its length or PROVIDER_NO_TEXT, and then its bytes, padded
#pragma once

#include <stdint.h>

#define PROVIDER_NO_TEXT UINT64_MAX

enum {
	PROVIDER_MOST_FIELDS = 16,
	PROVIDER_NAME_BYTES = 127,      // longer ones are cut
	PROVIDER_TEXT_BYTES = 16 << 10, // of all fields of one event
	PROVIDER_ALL_LEVELS = 255
};

enum provider_stacks {
	PROVIDER_STACKS_NEVER,
	PROVIDER_STACKS_IF_ASKED, // by the site
	PROVIDER_STACKS_ALWAYS
};

// The values of these two are those of wholetrace.h.
enum provider_type {
	PROVIDER_EVENT,
	PROVIDER_BEGIN,
	PROVIDER_FRAME,
	PROVIDER_COUNTER,
	PROVIDER_END,
	PROVIDER_HAS_STACK = 0x100
};

enum provider_field {
	PROVIDER_SIGNED,
	PROVIDER_UNSIGNED,
	PROVIDER_FLAG,
	PROVIDER_POINTER,
	PROVIDER_DOUBLE,
	PROVIDER_FLOAT, // widened to a double
	PROVIDER_TEXT,
	PROVIDER_FIELD_TYPES
};

struct provider_site {
	uint8_t field_count;
	uint8_t field_types[PROVIDER_MOST_FIELDS];
};
