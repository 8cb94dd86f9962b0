#include <inttypes.h>

#include "base/units.h"
#include "report/call_rows.h"
#include "report/facts.h"
#include "report/flame_svg.h"
#include "report/glance.h"
#include "report/sheet.h"

struct measure {
	const char *table, *weight, *title;
};

static struct measure choose_measure(const struct request *request)
{
	if (request->options[OPTION_WAITS])
		return (struct measure){"switches", "wait_ns", "Waiting time"};
	return (struct measure){"samples", "weight_ns", "CPU time"};
}

static void write_folded_line(const struct result *result, size_t row, struct buffer *scratch, struct output *out)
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
	buffer_printf(&out->pending, " %" PRId64 "\n", sheet_integer(result, row, "weight_ns"));
	output_drain(out);
}

static bool write_stacks(const struct request *request, struct output *out, struct error *err)
{
	struct measure measure = choose_measure(request);
	SCOPED(mem) char *show = mem_printf("sum(%s) as weight_ns", measure.weight);
	struct pivot pivot = {request_selection(request, measure.table), "process,stack", show, NULL, request->limit};
	SCOPED(result) struct result *result = NULL;
	if (!pivot_run(request->model, &pivot, &result, err))
		return false;
	// A thread that was preempted waited for nothing there.
	while (result->row_count && !sheet_integer(result, result->row_count - 1, "weight_ns"))
		result->row_count--;
	if (out->format != FORMAT_TEXT) {
		sheet_write(&(struct sheet){result}, out);
		return true;
	}
	SCOPED(buffer) struct buffer scratch = {0};
	for (size_t row = 0; row < result->row_count; row++)
		write_folded_line(result, row, &scratch, out);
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

static void describe(const struct request *request, const struct facts *facts, int64_t weight_ns, struct buffer *out)
{
	const char *command = facts_text(facts, "command");
	buffer_printf(out, "%s in %s", format_duration(weight_ns).text, request->path);
	if (request->range_text)
		buffer_printf(out, "  ·  %s", request->range_text);
	if (request->where)
		buffer_printf(out, "  ·  %s", request->where);
	if (command)
		buffer_printf(out, "  ·  %s", command);
}

static bool write_svg(const struct request *request, struct output *out, struct error *err)
{
	struct measure measure = choose_measure(request);
	struct tree_query query = {request_selection(request, measure.table), NULL, measure.weight, "process"};
	SCOPED(tree) struct tree *tree = NULL;
	SCOPED(facts) struct facts facts = {0};
	if (!tree_build(request->model, &query, &tree, err) || !facts_load(request->model, &facts, err))
		return false;
	int64_t weight_ns = tree->nodes.items[0].total;
	SCOPED(mem)
	bool *chosen =
	        call_rows_choose(tree, request->limit ? request->limit : SIZE_MAX, weight_ns / FLAME_FINEST_SHARE);
	SCOPED(glance) struct glance glance = glance_over(request->model);
	SCOPED(vec) VEC(struct flame_box) boxes = {0};
	for (size_t i = 0; i < tree->nodes.count; i++)
		if (!i || chosen[i])
			vec_push(&boxes, make_box(&glance, &tree->nodes.items[i]));
	SCOPED(buffer) struct buffer subtitle = {0};
	describe(request, &facts, weight_ns, &subtitle);
	flame_draw(&(struct flame){measure.title, buffer_text(&subtitle), request->options[OPTION_WAITS], boxes.items,
	                           boxes.count},
	           out);
	return true;
}

static bool is_svg(const struct request *request, enum format format)
{
	return format == FORMAT_TEXT && !request->options[OPTION_FOLDED];
}

static bool check(const struct request *request, enum format format, struct error *err)
{
	return !request->to_terminal || !is_svg(request, format) ||
	       fail_usage(err, "a flame graph is a picture: add -o flame.svg and open that in a browser, or --folded");
}

static bool run(const struct request *request, struct output *out, struct error *err)
{
	return is_svg(request, out->format) ? write_svg(request, out, err) : write_stacks(request, out, err);
}

const struct report flame_report = {
        .help = "a flame graph as SVG: --folded, --waits",
        .options = TAKES(FOLDED) | TAKES(WAITS) | TAKES_FILTERS | TAKES(LIMIT),
        .check = check,
        .run = run,
};
