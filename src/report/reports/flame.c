#include "report/call_rows.h"
#include "report/facts.h"
#include "report/flame_svg.h"
#include "report/glance.h"
#include "report/sheet.h"
#include "report/stack_measure.h"

static bool write_stacks(const struct request *request, struct stack_measure measure, struct output *out,
                         struct error *err)
{
	SCOPED(result) struct result *result = NULL;
	if (!stack_measure_fold(request, &measure, &result, err))
		return false;
	if (out->format != FORMAT_TEXT)
		sheet_write(&(struct sheet){result}, out);
	for (size_t row = 0; out->format == FORMAT_TEXT && row < result->row_count; row++) {
		stack_measure_add_line(&measure, result, row, &out->pending);
		output_drain(out);
	}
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

static bool write_svg(const struct request *request, struct stack_measure measure, struct output *out,
                      struct error *err)
{
	SCOPED(mem) char *where = stack_measure_condition(request, &measure);
	struct tree_query query = {{measure.table, request->range, where},
	                           measure.stack,
	                           measure.weight,
	                           "process",
	                           .finest = FLAME_FINEST_SHARE};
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
	if (!stack_measure_choose(request, &(struct stack_measure){0}, err))
		return false;
	return !request->to_terminal || !is_svg(request, format) ||
	       fail_usage(err, "a flame graph is a picture: add -o flame.svg and open that in a browser, or --folded");
}

static bool run(const struct request *request, struct output *out, struct error *err)
{
	struct stack_measure measure;
	return stack_measure_choose(request, &measure, err) &&
	       (is_svg(request, out->format) ? write_svg : write_stacks)(request, measure, out, err);
}

const struct report flame_report = {
        .help = "a flame graph as SVG: --folded, --of cpu|waits|spans|events|heap|vm",
        .options = TAKES(FOLDED) | TAKES(WAITS) | TAKES(OF) | TAKES(BY) | TAKES_FILTERS | TAKES(LIMIT),
        .groupings = stack_measure_groupings,
        .check = check,
        .run = run,
};
