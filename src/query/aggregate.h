// Sums, counts and other summaries of columns, for each slot of a grouping. NULLs are left out, as in SQL.
#pragma once

#include "query/group.h"
#include "query/result.h"

enum aggregate_kind {
	AGGREGATE_ROWS, // takes no column
	AGGREGATE_COUNT,
	AGGREGATE_SUM,
	AGGREGATE_AVERAGE,
	AGGREGATE_MIN,
	AGGREGATE_MAX,
	AGGREGATE_SHARED, // the value that all the rows have
	AGGREGATE_DISTINCT,
	AGGREGATE_PERCENTILE,
	AGGREGATE_PEAK, // the most that the rows that last at one moment add up to; the table's span must be loaded
};

struct aggregate {
	enum aggregate_kind kind;
	unsigned column;
	uint32_t parts_per_million; // for a percentile: the least value that this share of the values do not exceed
};

struct summary;

// The grouping outlives the summary.
struct summary *summary_create(const struct grouping *grouping, const struct aggregate *aggregates, size_t count);
void summary_free(struct summary *summary);
DEFINE_CLEANUP(summary, summary_free)

// Where each slot begins once the rows are sorted by slot, and then the number of rows; for the caller to free.
uint32_t *slot_starts(const struct grouping *grouping);

uint32_t summary_rows(const struct summary *summary, uint32_t slot);

// These take one of the aggregates that the summary was made with. The raw value is as a table's column of the
// aggregate's type would hold it; for an average it is only good for sorting.
int64_t summary_raw(const struct summary *summary, const struct aggregate *aggregate, uint32_t slot);
struct value summary_value(const struct summary *summary, const struct aggregate *aggregate, uint32_t slot);

enum column_type aggregate_type(const struct table_decl *decl, const struct aggregate *aggregate);

// Stops at the ends of the range of values.
static inline int64_t add_saturating(int64_t a, int64_t b)
{
	int64_t sum;
	return __builtin_add_overflow(a, b, &sum) ? (b < 0 ? -INT64_MAX : INT64_MAX) : sum;
}
