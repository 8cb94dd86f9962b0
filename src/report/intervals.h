// A measure in each of equal intervals of time, for each value of one column.
#pragma once

#include "report/action.h"

struct intervals {
	struct range range; // the last interval ends with it
	int64_t step_ns;
	size_t count;
	VEC(struct interval_series {
		struct value key;
		int64_t *amounts; // by interval
	}) series;                // in the order of their keys
};

struct interval_query {
	const char *table, *where, *group;
	const char *measure; // `count` or a sum. A duration is spread over the time that it lasts
	const char *option;  // whose value is the step, in seconds unless it has a unit
	int64_t default_step_ns;
};

bool intervals_run(const struct action_request *request, const struct interval_query *query,
                   struct intervals *intervals, struct error *err);
void intervals_cleanup(struct intervals *intervals);

static inline struct range interval_at(const struct intervals *intervals, size_t index)
{
	int64_t from_ns = intervals->range.from_ns + (int64_t)index * intervals->step_ns;
	return (struct range){from_ns, MIN(from_ns + intervals->step_ns, intervals->range.to_ns)};
}

// Gives each of the machine's CPUs a series, in intervals that are grouped by `cpu`.
bool intervals_fill_cpus(struct model *model, struct intervals *intervals, struct error *err);

enum interval_form {
	INTERVAL_AMOUNT,
	INTERVAL_USED, // as a percentage of the interval
	INTERVAL_FREE  // the rest of it
};

// Writes StartTime, EndTime and a column for each series, whose heading is `prefix` and its key.
void intervals_write(const struct intervals *intervals, const char *prefix, enum interval_form form,
                     struct output *out);

// All of that for a duration, by CPU.
bool intervals_write_cpus(const struct action_request *request, struct interval_query query, enum interval_form form,
                          struct output *out, struct error *err);
