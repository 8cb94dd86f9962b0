// One pivot of two traces, or of two ranges, with the rows that stand for the same thing side by side.
#pragma once

#include "query/matcher.h"
#include "query/pivot.h"
#include "query/terms.h"

struct comparison_query {
	struct model *models[SIDES];
	struct selection from[SIDES];
	const char *group, *show; // as for a pivot; `show` takes only aggregates that are numbers
	bool per_second;          // sums and counts are divided by the length of each side's range
};

struct compared_column {
	char name[LONGEST_TERM_NAME + 1];
	enum column_type type;
	enum aggregate_kind kind;   // of a measure
	struct value totals[SIDES]; // of a sum or count
};

struct comparison {
	struct matcher matcher;
	VEC(struct compared_column) keys, measures;
	size_t row_count;
	struct strings row_keys;  // row `i` is string `i + 1`, which holds a struct value for each key
	VEC(struct value) values; // by row, measure and side
	VEC(uint8_t) seen;        // by row, a bit for each side that has it
};

// Between two traces, a grouping by an id or an address becomes one by the name that goes with it.
bool comparison_run(const struct comparison_query *query, struct comparison *comparison, struct error *err);

// Or begin with a matcher and the columns, and add each side's rows, whose columns are the keys and then the measures.
// Rows that match are added up; what cannot be, such as two medians, becomes NULL.
void comparison_add(struct comparison *comparison, enum side side, const struct result *rows);

void comparison_divide_by_time(struct comparison *comparison, const struct selection from[SIDES]);
void comparison_cleanup(struct comparison *comparison);

// A text key holds an id of the matcher's names in `integer`, and a stack key one of its paths.
struct value comparison_key(const struct comparison *comparison, size_t row, size_t key);

// A sum or count is 0 on a side that lacks the row, and anything else is NULL.
struct value comparison_value(const struct comparison *comparison, size_t row, size_t measure, enum side side);

static inline bool measure_adds_up(const struct compared_column *measure)
{
	return measure->kind == AGGREGATE_ROWS || measure->kind == AGGREGATE_COUNT || measure->kind == AGGREGATE_SUM;
}

// 0 for NULL.
static inline double value_number(struct value value)
{
	return value.kind == VALUE_REAL ? value.real : value.kind == VALUE_INTEGER ? (double)value.integer : 0;
}

// Each is NULL if either value is, and the percentage also if there was nothing before.
struct value value_change(struct value before, struct value after);
struct value value_change_percent(struct value before, struct value after);
