// Checks the answers to queries against rows written as text: values between `|`, and a newline after each row.
#pragma once

#include "query/pivot.h"
#include "support/trace_text.h"
#include "support/unit.h"

// For the caller to free. If the query fails, this is "usage: " or "error: " and the message.
char *sql_answer(struct model *model, struct range range, const char *query);
char *pivot_answer(struct model *model, const struct pivot *pivot);

// A table's rows in a range, with all their columns loaded.
struct rows rows_of(struct model *model, const char *table, struct range range);

// The index of one of their columns.
unsigned column_of(const struct rows *rows, const char *name);

#define assert_answer(answer, expected) \
	do { \
		SCOPED(mem) char *answer_ = (answer); \
		assert_string_equal(answer_, expected); \
	} while (0)

#define assert_sql(model, query, expected) assert_answer(sql_answer(model, (struct range){0}, query), expected)
#define assert_sql_in(model, from_ns, to_ns, query, expected) \
	assert_answer(sql_answer(model, (struct range){from_ns, to_ns}, query), expected)
// The last arguments initialise a struct pivot.
#define assert_pivot(model, expected, ...) assert_answer(pivot_answer(model, &(struct pivot){__VA_ARGS__}), expected)
