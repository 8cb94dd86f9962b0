// What flame graphs and exported profiles weigh stacks by, and the folded form of those.
#pragma once

#include "base/units.h"
#include "report/report.h"

enum measure_subject {
	OF_CPU,
	OF_WAITS,
	OF_SPANS,
	OF_EVENTS,
	OF_HEAP,
	OF_VM
};

struct stack_measure {
	const char *table, *stack, *weight; // without a weight, rows are counted
	const char *title, *where;
	const char *column; // in CSV and JSON
	struct short_text (*format)(int64_t weight);
	const char *unit; // "nanoseconds", "bytes" or "count"
	enum measure_subject subject;
};

#define MEASURE_SUBJECTS "cpu, waits, spans, events, heap or vm"

// The values of --by.
extern const char *const stack_measure_groupings[];

// From --of, --waits and --by. Given a model, it also suits the measure to what the trace has.
bool stack_measure_choose(const struct request *request, struct stack_measure *measure, struct error *err);

// Whether the table `events` has samples of perf's, each of which stands for as many events as its field `period` says.
bool stack_measure_find_periods(struct model *model, bool *found_out, struct error *err);

// The measure of the events that have stacks: those periods, or else their number.
bool stack_measure_events(const struct request *request, struct stack_measure *measure, struct error *err);

// The request's filters and the measure's own, for the caller to free; or NULL.
char *stack_measure_condition(const struct request *request, const struct stack_measure *measure);

// A row for each program and stack that weighs anything, the heaviest first.
bool stack_measure_fold(const struct request *request, const struct stack_measure *measure, struct result **result_out,
                        struct error *err);

// Appends one of those rows as a line: `program;frame;frame weight`.
void stack_measure_add_line(const struct stack_measure *measure, const struct result *result, size_t row,
                            struct buffer *out);
