#include <inttypes.h>

#include "base/units.h"
#include "model/allocations.h"
#include "model/event_kinds.h"
#include "report/call_rows.h"
#include "report/facts.h"
#include "report/flame_svg.h"
#include "report/glance.h"
#include "report/sheet.h"

struct measure {
	const char *table, *stack, *weight; // without a weight, rows are counted
	const char *title, *where;
	const char *column; // in CSV and JSON
	struct short_text (*format)(int64_t weight);
};

enum subject {
	OF_CPU,
	OF_WAITS,
	OF_SPANS,
	OF_HEAP,
	OF_VM
};

static const char *const subjects[] = {"cpu", "waits", "spans", "heap", "vm"};

#define TIME "weight_ns", format_duration
#define BYTES "bytes", format_size
#define COUNT "count", format_count

static const struct measure times[] = {
        [OF_CPU] = {"samples", "stack", "weight_ns", "CPU time", NULL, TIME},
        [OF_WAITS] = {"switches", "stack", "wait_ns", "Waiting time", NULL, TIME},
        [OF_SPANS] = {"events", "call_path", "self_ns", "Time in spans", IS_SPAN, TIME},
};

static const char *const groupings[] = {"bytes", "count", "leaks", "peak", "outstanding", "churn", NULL};
static const struct measure allocations[] = {
        {NULL, "stack", "size", "Bytes allocated", NULL, BYTES},
        {NULL, "stack", NULL, "Allocations", NULL, COUNT},
        {NULL, "stack", "unfreed", "Bytes never freed", NULL, BYTES},
        {NULL, "stack", "at_peak", "Bytes at the peak", NULL, BYTES},
        {NULL, "stack", "outstanding", "Bytes outstanding", NULL, BYTES},
        {NULL, "stack", NULL, "Allocations freed within 1 ms", IS_SHORT_LIVED, COUNT},
};

static bool choose_measure(const struct request *request, struct measure *measure, struct error *err)
{
	unsigned subject = request->options[OPTION_WAITS] ? OF_WAITS : OF_CPU;
	const char *typed = request->options[OPTION_OF];
	if (!request_excludes(request, OPTION_OF, OPTION_WAITS, err) ||
	    (typed && !parse_choice("subject", typed, subjects, COUNT_OF(subjects), &subject, err)))
		return false;
	*measure = subject < OF_HEAP ? times[subject] : allocations[request->by];
	measure->table = measure->table ? measure->table : subjects[subject];
	return subject >= OF_HEAP || !request->options[OPTION_BY] ||
	       fail_usage(err, "--by is for flame graphs of memory: add --of heap or --of vm");
}

static void write_folded_line(const struct result *result, size_t row, int64_t weight, struct buffer *scratch,
                              struct output *out)
{
	struct string process = sheet_text(result, row, "process");
	scratch->count = 0;
	for (const char *at = process.text ? process.text : "[unknown]"; *at; at++)
		buffer_add(scratch, *at == ';' ? "\\x3b" : at, *at == ';' ? 4 : 1);
	uint32_t path = sheet_integer(result, row, "stack");
	buffer_add_text(scratch, path ? ";" : ";[no stack]");
	if (path)
		path_format(result->model, path, scratch);
	text_escape(&out->pending, string_in(scratch), SYNTAX_TERMINAL);
	buffer_printf(&out->pending, " %" PRId64 "\n", weight);
	output_drain(out);
}

static bool write_stacks(const struct request *request, const char *where, struct measure measure, struct output *out,
                         struct error *err)
{
	SCOPED(mem) char *group = mem_printf("process, %s as stack", measure.stack);
	SCOPED(mem)
	char *show = measure.weight ? mem_printf("sum(%s) as %s", measure.weight, measure.column) : mem_strdup("count");
	struct pivot pivot = {{measure.table, request->range, where}, group, show, NULL, request->limit};
	SCOPED(result) struct result *result = NULL;
	if (!pivot_run(request->model, &pivot, &result, err))
		return false;
	// A thread that was preempted waited for nothing there.
	while (result->row_count && !sheet_integer(result, result->row_count - 1, measure.column))
		result->row_count--;
	if (out->format != FORMAT_TEXT) {
		sheet_write(&(struct sheet){result}, out);
		return true;
	}
	SCOPED(buffer) struct buffer scratch = {0};
	for (size_t row = 0; row < result->row_count; row++)
		write_folded_line(result, row, sheet_integer(result, row, measure.column), &scratch, out);
	return true;
}

static struct flame_box make_box(struct glance *glance, const struct tree_node *node)
{
	struct flame_box box = {node_name(glance->model, node), node_module(glance->model, node), node->total,
	                        node->depth};
	if (!box.name.text)
		box.name = string_of(node->depth ? "[unknown]" : "all");
	if (box.module.text)
		box.kind = glance_owner(glance, node->function) == OWNER_KERNEL ? FLAME_KERNEL : FLAME_USER;
	return box;
}

static void describe(const struct request *request, const struct facts *facts, const char *total, struct buffer *out)
{
	const char *command = facts_text(facts, "command");
	buffer_printf(out, "%s in %s", total, request->path);
	if (request->range_text)
		buffer_printf(out, "  ·  %s", request->range_text);
	if (request->where)
		buffer_printf(out, "  ·  %s", request->where);
	if (command)
		buffer_printf(out, "  ·  %s", command);
}

static bool write_svg(const struct request *request, const char *where, struct measure measure, struct output *out,
                      struct error *err)
{
	struct tree_query query = {{measure.table, request->range, where}, measure.stack, measure.weight, "process"};
	SCOPED(tree) struct tree *tree = NULL;
	SCOPED(facts) struct facts facts = {0};
	if (!tree_build(request->model, &query, &tree, err) || !facts_load(request->model, &facts, err))
		return false;
	int64_t weight = tree->nodes.items[0].total;
	SCOPED(mem)
	bool *chosen = call_rows_choose(tree, request->limit ? request->limit : SIZE_MAX, weight / FLAME_FINEST_SHARE);
	SCOPED(glance) struct glance glance = glance_over(request->model);
	SCOPED(vec) VEC(struct flame_box) boxes = {0};
	for (size_t i = 0; i < tree->nodes.count; i++)
		if (!i || chosen[i])
			vec_push(&boxes, make_box(&glance, &tree->nodes.items[i]));
	SCOPED(buffer) struct buffer subtitle = {0};
	describe(request, &facts, measure.format(weight).text, &subtitle);
	flame_draw(&(struct flame){measure.title, buffer_text(&subtitle), !strcmp(measure.table, "switches"),
	                           boxes.items, boxes.count, measure.format},
	           out);
	return true;
}

static bool is_svg(const struct request *request, enum format format)
{
	return format == FORMAT_TEXT && !request->options[OPTION_FOLDED];
}

static bool check(const struct request *request, enum format format, struct error *err)
{
	if (!choose_measure(request, &(struct measure){0}, err))
		return false;
	return !request->to_terminal || !is_svg(request, format) ||
	       fail_usage(err, "a flame graph is a picture: add -o flame.svg and open that in a browser, or --folded");
}

static bool run(const struct request *request, struct output *out, struct error *err)
{
	struct measure measure;
	if (!choose_measure(request, &measure, err))
		return false;
	SCOPED(mem) char *both = measure.where ? request_condition(request, measure.where) : NULL;
	return (is_svg(request, out->format) ? write_svg : write_stacks)(request, both ? both : request->where, measure,
	                                                                 out, err);
}

const struct report flame_report = {
        .help = "a flame graph as SVG: --folded, --of cpu|waits|spans|heap|vm",
        .options = TAKES(FOLDED) | TAKES(WAITS) | TAKES(OF) | TAKES(BY) | TAKES_FILTERS | TAKES(LIMIT),
        .groupings = groupings,
        .check = check,
        .run = run,
};
