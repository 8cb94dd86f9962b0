// A number in a program's memory: the way to it from a global variable, and how to read its bytes.
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/buffer.h"

enum {
	VARIABLE_MOST_POINTERS = 8,
	VARIABLE_MOST_BYTES = 16
};

enum variable_encoding {
	VARIABLE_SIGNED,
	VARIABLE_UNSIGNED,
	VARIABLE_FLOAT
};

struct variable {
	const char *name, *type_name;
	// The first is a linked address. Each of the others is added to the pointer that the one before leads to.
	uint64_t offsets[1 + VARIABLE_MOST_POINTERS];
	uint8_t pointer_count, pointer_bytes;
	uint8_t size_bytes;
	uint8_t first_bit, bit_count; // of an integer, within those bytes
	enum variable_encoding encoding;
};

struct variables {
	VEC(struct variable) all;
	struct arena arena;
};

static inline void variables_cleanup(struct variables *variables)
{
	vec_free(&variables->all);
	arena_cleanup(&variables->arena);
}

struct variable_value {
	enum {
		NUMBER_UNKNOWN,
		NUMBER_INTEGER,
		NUMBER_REAL // also an integer that is too large for the other
	} kind;
	union {
		int64_t integer;
		double real;
	};
};

struct variable_value variable_decode(const struct variable *variable, const uint8_t bytes[VARIABLE_MOST_BYTES]);
