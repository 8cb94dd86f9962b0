#include "query/percentile.h"

#include <math.h>
#include <stdbool.h>

#include "base/vec.h"

enum {
	MILLION = 1000000,
	MOST_VALUES = 128 * MILLION // a recursive query could give them for ever
};

struct percentile {
	VEC(long double) values; // which hold any integer exactly
	int64_t parts_per_million;
	bool has_reals;
};

void sql_percentile_step(sqlite3_context *context, int count, sqlite3_value **values)
{
	struct percentile *state = mem_checked(sqlite3_aggregate_context(context, sizeof(*state)));
	double percent = count > 1 ? sqlite3_value_double(values[1]) : 50;
	if (!(percent > 0 && percent <= 100)) {
		sqlite3_result_error(context, "percentile takes a percentage above 0 and up to 100", -1);
		return;
	}
	if (state->values.count == MOST_VALUES) {
		state->values.count = 0;
		sqlite3_result_error(context, "a percentile takes up to 128 million values: 'table --show' takes more",
		                     -1);
		return;
	}
	state->parts_per_million = MAX(llround(percent * MILLION / 100), 1);
	int type = sqlite3_value_type(values[0]);
	state->has_reals |= type == SQLITE_FLOAT;
	if (type == SQLITE_INTEGER)
		vec_push(&state->values, sqlite3_value_int64(values[0]));
	else if (type == SQLITE_FLOAT)
		vec_push(&state->values, sqlite3_value_double(values[0]));
}

static int compare_values(const void *left, const void *right)
{
	return COMPARE(*(const long double *)left, *(const long double *)right);
}

void sql_percentile_final(sqlite3_context *context)
{
	struct percentile *state = sqlite3_aggregate_context(context, 0);
	if (!state)
		return;
	SCOPED(mem) long double *values = state->values.items;
	if (!state->values.count)
		return;
	vec_sort(&state->values, compare_values);
	long double value = values[(state->values.count * state->parts_per_million - 1) / MILLION];
	if (state->has_reals)
		sqlite3_result_double(context, (double)value);
	else
		sqlite3_result_int64(context, (int64_t)value);
}
