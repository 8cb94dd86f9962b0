#include "report/stack_measure.h"

#include <inttypes.h>

#include "model/allocations.h"
#include "model/event_kinds.h"
#include "model/plain_weights.h"
#include "model/stacks.h"
#include "report/sheet.h"

static const char *const subjects[] = {"cpu", "waits", "spans", "events", "heap", "vm"};

#define TIME "weight_ns", format_duration, "nanoseconds"
#define BYTES "bytes", format_size, "bytes"
#define COUNT "count", format_count, "count"

static const struct stack_measure simple[] = {
        [OF_CPU] = {"samples", "stack", "weight_ns", "CPU time", NULL, TIME},
        [OF_WAITS] = {"switches", "stack", "wait_ns", "Waiting time", NULL, TIME},
        [OF_SPANS] = {"events", "call_path", "self_ns", "Time in spans", IS_SPAN, TIME},
        [OF_EVENTS] = {"events", "stack", NULL, "Events", "stack IS NOT NULL", COUNT, OF_EVENTS},
};

const char *const stack_measure_groupings[] = {"bytes", "count", "leaks", "peak", "outstanding", "churn", NULL};
static const struct stack_measure allocations[] = {
        {NULL, "stack", "size", "Bytes allocated", NULL, BYTES},
        {NULL, "stack", NULL, "Allocations", NULL, COUNT},
        {NULL, "stack", "unfreed", "Bytes never freed", NULL, BYTES},
        {NULL, "stack", "at_peak", "Bytes at the peak", NULL, BYTES},
        {NULL, "stack", "outstanding", "Bytes outstanding", NULL, BYTES},
        {NULL, "stack", NULL, "Allocations freed within 1 ms", IS_SHORT_LIVED, COUNT},
};

static const struct stack_measure plain_weights = {"samples", "stack", "weight_ns", "Weight", NULL, COUNT};
static const struct stack_measure sample_counts = {"samples", "stack", NULL, "Samples", NULL, COUNT};

// Samples that another tool took of some other event than time have no weight.
static bool suit_samples(struct model *model, struct stack_measure *measure, struct error *err)
{
	SCOPED(result) struct result *result = NULL;
	if (!pivot_run(model, &(struct pivot){{"samples"}, .show = "count, count(weight_ns) as weighed"}, &result, err))
		return false;
	if (has_plain_weights(model))
		*measure = plain_weights;
	else if (result->row_count && sheet_integer(result, 0, "count") && !sheet_integer(result, 0, "weighed"))
		*measure = sample_counts;
	return true;
}

static bool has_events(struct model *model, const char *where, bool *found_out, struct error *err)
{
	SCOPED(result) struct result *result = NULL;
	if (!pivot_run(model, &(struct pivot){{"events", .where = where}, .show = "count"}, &result, err))
		return false;
	*found_out = result->row_count && sheet_integer(result, 0, "count");
	return true;
}

bool stack_measure_find_periods(struct model *model, bool *found_out, struct error *err)
{
	return has_events(model, "provider = 'perf' AND fields LIKE '{\"period\":%'", found_out, err);
}

bool stack_measure_events(const struct request *request, struct stack_measure *measure, struct error *err)
{
	*measure = simple[OF_EVENTS];
	bool has_periods;
	if (!stack_measure_find_periods(request->model, &has_periods, err))
		return false;
	if (!has_periods)
		return true;
	SCOPED(mem) char *where = stack_measure_condition(request, measure);
	struct pivot pivot = {{"events", request->range, where}, "name", "count(period) as weighed"};
	SCOPED(result) struct result *kinds = NULL;
	if (!pivot_run(request->model, &pivot, &kinds, err))
		return false;
	if (!kinds->row_count || !sheet_integer(kinds, 0, "weighed"))
		return true;
	measure->weight = "period";
	const char *name = sheet_text(kinds, 0, "name").text;
	return kinds->row_count == 1 ||
	       fail_usage(err, "different events do not add up: choose one, as with --where \"name = '%.100s'\"",
	                  name ? name : "");
}

// Traces of some other tools have spans and nothing else, or only samples of something other than time.
static bool choose_default(struct model *model, unsigned *subject_out, struct error *err)
{
	const uint64_t *counts = model ? model->trace->row_counts : NULL;
	*subject_out = OF_CPU;
	if (!counts || !counts[EVENT_event] || counts[EVENT_sample] || counts[EVENT_switch])
		return true;
	bool has_spans;
	if (!has_events(model, IS_SPAN, &has_spans, err))
		return false;
	*subject_out = has_spans ? OF_SPANS : OF_EVENTS;
	return true;
}

bool stack_measure_choose(const struct request *request, struct stack_measure *measure, struct error *err)
{
	unsigned subject = OF_WAITS;
	const char *typed = request->options[OPTION_OF];
	if (!typed && !request->options[OPTION_WAITS] && !choose_default(request->model, &subject, err))
		return false;
	if (!request_excludes(request, OPTION_OF, OPTION_WAITS, err) ||
	    (typed && !parse_choice("subject", typed, subjects, COUNT_OF(subjects), &subject, err)))
		return false;
	if (subject < OF_HEAP && request->options[OPTION_BY])
		return fail_usage(err, "--by is for flame graphs of memory: add --of heap or --of vm");
	*measure = subject < OF_HEAP ? simple[subject] : allocations[request->by];
	measure->table = measure->table ? measure->table : subjects[subject];
	measure->subject = subject;
	if (subject == OF_EVENTS && request->model)
		return stack_measure_events(request, measure, err);
	return subject != OF_CPU || !request->model || suit_samples(request->model, measure, err);
}

char *stack_measure_condition(const struct request *request, const struct stack_measure *measure)
{
	return measure->where   ? request_condition(request, measure->where)
	       : request->where ? mem_strdup(request->where)
	                        : NULL;
}

bool stack_measure_fold(const struct request *request, const struct stack_measure *measure, struct result **result_out,
                        struct error *err)
{
	SCOPED(mem) char *where = stack_measure_condition(request, measure);
	SCOPED(mem) char *group = mem_printf("process, %s as stack", measure->stack);
	SCOPED(mem)
	char *show =
	        measure->weight ? mem_printf("sum(%s) as %s", measure->weight, measure->column) : mem_strdup("count");
	struct pivot pivot = {{measure->table, request->range, where}, group, show, NULL, request->limit};
	if (!pivot_run(request->model, &pivot, result_out, err))
		return false;
	// A thread that was preempted waited for nothing there.
	struct result *result = *result_out;
	while (result->row_count && !sheet_integer(result, result->row_count - 1, measure->column))
		result->row_count--;
	return true;
}

void stack_measure_add_line(const struct stack_measure *measure, const struct result *result, size_t row,
                            struct buffer *out)
{
	SCOPED(buffer) struct buffer line = {0};
	// Stacks that were read from such lines have no programs, and go back as they came.
	if (strcmp(measure->title, plain_weights.title) != 0) {
		struct string process = sheet_text(result, row, "process");
		function_add_label(&line, NULL, process.text ? process.text : "[unknown]");
		buffer_add_char(&line, ';');
	}
	uint32_t path = sheet_integer(result, row, "stack");
	buffer_add_text(&line, path ? "" : "[no stack]");
	path_format(result->model, path, &line);
	text_escape(out, string_in(&line), SYNTAX_TERMINAL);
	buffer_printf(out, " %" PRId64 "\n", sheet_integer(result, row, measure->column));
}
