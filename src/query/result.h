// What a query answers: named, typed columns and rows of values. Reports also make their own.
//
// A result may refer to its model's strings, stacks and tables, so the model outlives it.
#pragma once

#include "base/buffer.h"
#include "query/rows.h"

enum value_kind {
	VALUE_NULL,
	VALUE_INTEGER,
	VALUE_REAL,
	VALUE_TEXT,    // terminated; any bytes
	VALUE_ADDRESS, // in `integer`; written as "0x" and lower-case hex
	VALUE_STACK,   // in `integer`; a path for path_format
};

struct value {
	enum value_kind kind;
	uint32_t length; // of the text
	union {
		int64_t integer;
		double real;
		const char *text;
	};
};

// NULL for MISSING.
static inline struct value value_integer(int64_t integer)
{
	return (struct value){.kind = integer == MISSING ? VALUE_NULL : VALUE_INTEGER, .integer = integer};
}

static inline struct value value_real(double real)
{
	return (struct value){.kind = VALUE_REAL, .real = real};
}

// An integer if it is a whole number, and NULL if it is not a number.
static inline struct value value_simplest(double real)
{
	if (real > -0x1p63 && real < 0x1p63 && real == (double)(int64_t)real)
		return value_integer((int64_t)real);
	return __builtin_isnan(real) ? value_integer(MISSING) : value_real(real);
}

// Borrows the text; NULL for none.
static inline struct value value_text(struct string text)
{
	return (struct value){.kind = text.text ? VALUE_TEXT : VALUE_NULL, .length = text.length, .text = text.text};
}

// The value that a table's column of this type means by `raw`.
struct value value_of(const struct model *model, enum column_type type, int64_t raw);

// The value, with an address or a stack turned into text in `scratch`, whose earlier contents go.
struct value value_spell(const struct model *model, struct value value, struct buffer *scratch);

struct result_column {
	const char *name;
	enum column_type type; // gives the unit; each value still says what kind it is
	struct value total;    // of a pivot's count or sum, over all groups, whatever the limit; else NULL
};

struct result {
	struct model *model;
	VEC(struct result_column) columns;
	size_t row_count;
	size_t full_row_count; // what it would be without a limit

	// Read through result_get: a list leaves its values in the table's `listed` columns, and has no cells.
	VEC(struct value) cells;
	struct rows list;
	VEC(unsigned) listed;
	struct strings texts;
};

struct value result_get(const struct result *result, size_t row, size_t column);

// To make one: add the columns, and then the values, row after row. The name is copied.
struct result *result_create(struct model *model);
void result_add_column(struct result *result, const char *name, enum column_type type);
void result_add(struct result *result, struct value value);

// A text value whose bytes the result keeps.
struct value result_keep(struct result *result, const char *text, size_t length);

void result_free(struct result *result);
DEFINE_CLEANUP(result, result_free)
